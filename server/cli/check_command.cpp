#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include "core/base/text.h"
#include "core/query/inspection.h"
#include "proto-json/answers/units.h"
#include "server/catalog/generation.h"
#include "server/cli/terminal_progress.h"

namespace memprofd {

void RunCheck(const Settings& settings) {
  const std::unique_ptr<const Generation> generation = OpenProfile(settings, TerminalProgress());
  const Profile& profile = generation->profile();
  const std::string& path = generation->source().path;
  const std::vector<Error> problems = Inspect(profile);
  generation->RequireIntact();
  if (problems.size() == 1) throw problems.front().About(path);
  for (const Error& problem : problems) spdlog::error("{}: {}", path, problem.what());
  if (!problems.empty()) {
    Fail(ErrorCode::kCorrupt, "{}: {}{} problems", path, problems.size() == kMaxReportedProblems ? "at least " : "",
         problems.size());
  }

  const Names* names = generation->AwaitNames();
  if (const std::optional<Error> error = generation->symbols_error()) throw Error(*error);
  const ContextTable& contexts = profile.Contexts();
  const std::string format = generation->raw() ? fmt::format("raw dump, version {}", generation->raw()->version)
                                               : fmt::format("MemProf V{}", profile.reader().layout().version);
  fmt::print("{}: ok ({}, {}, {}{})\n", Printable(path), format, Counted(contexts.counts().records, "record"),
             Counted(contexts.size(), "context"),
             names != nullptr ? fmt::format(", symbols {}", NameOf(names->fit().verdict)) : "");
}

}  // namespace memprofd

#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include "core/file/atomic_file.h"
#include "proto-json/answers/units.h"
#include "server/cli/logging.h"
#include "server/report/report.h"

namespace memprofd {

void RunReport(const ReportOptions& options, Settings settings) {
  if (settings.profiles.size() > 1 &&
      (settings.profiles.back().ends_with(".html") || settings.profiles.back().ends_with(".htm"))) {
    Fail(ErrorCode::kBadRequest, "give the file to write with -o, as in 'memprofd report {} -o {}'",
         settings.profiles.front(), settings.profiles.back());
  }
  const Sides sides = ServeSides(options.comparison.base, settings);
  LocalApi api(std::move(settings));
  const Report report = api.Run({"/findings", {{"profile", sides.current.name}}}, [&](Call& call) {
    call.Open();
    if (!sides.base.name.empty()) call.OpenBase(sides.base.name);
    for (const UsedProfile& used : call.used()) RequireNotAnInput(options.output, used.generation->source().Paths());
    return MakeReport(call, {sides.base.title, sides.current.title, options.comparison.scale()});
  });
  api.WarnOfMissingNames();
  if (report.misses_all_code) {
    spdlog::warn("no source file was found under --source-root; --source-map helps if the code has moved");
  }
  if (options.output == "-") return WriteOut(report.html);
  WriteFileAtomically(options.output, report.html);
  Announce(fmt::format("{}: {}", options.output, HumanAmount(report.html.size(), Unit::kBytes)));
}

}  // namespace memprofd

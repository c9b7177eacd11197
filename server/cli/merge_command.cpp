#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include "config/values.h"
#include "core/file/atomic_file.h"
#include "core/file/mapped_file.h"
#include "core/file/read_intact.h"
#include "core/format/file_kind.h"
#include "core/import/merger.h"
#include "server/cli/terminal_progress.h"

namespace memprofd {
namespace {

MergePlan PlanMerge(const MergeOptions& options, const Settings& settings) {
  MergePlan plan{.version = options.version, .binary_options = {settings.debug_dirs}};
  if (options.schema) plan.schema = options.schema == "full" ? Schema::FirstFields() : Schema::HotCold();
  for (const std::string& argument : settings.binaries) {
    // Build ids tell which dump a binary belongs to, so a NAME= from the daemon's settings adds nothing.
    const std::string& path = plan.binaries.emplace_back(config::SplitAssignment(argument).path);
    if (IsSameFile(path, options.output)) {
      Fail(ErrorCode::kBadRequest, "the output would replace the binary {}; give another path with -o", path);
    }
  }
  if (!options.for_compiler) return plan;
  plan.for_compiler = settings.thresholds();
  if (options.version == 0) Fail(ErrorCode::kBadRequest, "--for-compiler cannot write V0; clang 19 reads V3");
  for (const std::string& input : options.inputs) {
    if (IsSameFile(input, options.output)) {
      Fail(ErrorCode::kBadRequest,
           "--for-compiler would replace the measured counters of {}; give another path with -o", input);
    }
  }
  return plan;
}

void AddMergeInput(Merger& merger, const std::string& path, bool is_replaced, const Settings& settings) {
  const MappedFile file(path, {.private_copy = settings.private_copy,
                               .max_unpacked_bytes = settings.max_unpacked_bytes,
                               .check_start = RequireProfileStart});
  for (const std::string& warning : ReadIntact(file, [&] { return merger.Add(file.bytes(), is_replaced); })) {
    spdlog::warn("{}: {}", path, warning);
  }
}

}  // namespace

void RunMerge(const MergeOptions& options, const Settings& settings) {
  const Progress terminal = TerminalProgress();
  std::string stage;
  const auto report = [&](std::string_view step, std::uint64_t done, std::uint64_t total) {
    terminal.Advance(stage.empty() ? std::string(step) : fmt::format("{}: {}", stage, step), done, total);
  };
  Merger merger(PlanMerge(options, settings), terminal.report ? Progress{.report = report} : Progress{});

  for (std::size_t i = 0; i < options.inputs.size(); ++i) {
    const std::string& path = options.inputs[i];
    stage = fmt::format("input {} of {}", i + 1, options.inputs.size());
    WithSubject(path, [&] { AddMergeInput(merger, path, IsSameFile(path, options.output), settings); });
  }

  stage.clear();
  const MergedProfile merged = std::move(merger).Finish();
  WriteFileAtomically(options.output, merged.bytes);
  for (const std::string& warning : merged.warnings) spdlog::warn("{}: {}", options.output, warning);
  if (options.for_compiler) {
    spdlog::warn("{} is for -fmemory-profile-use and no longer holds the measured counters; keep the input",
                 options.output);
  }
  spdlog::info("{}: V{}, {} records, {} bytes", options.output, merged.version, merged.records, merged.bytes.size());
}

}  // namespace memprofd

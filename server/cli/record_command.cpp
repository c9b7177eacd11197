#include "server/cli/commands.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <utility>

#include "config/values.h"
#include "core/base/text.h"
#include "core/import/capture_import.h"
#include "core/source/source_map.h"
#include "proto-json/answers/symbols_file.h"
#include "server/cli/local_api.h"
#include "server/cli/logging.h"
#include "server/cli/tables.h"
#include "server/cli/terminal_progress.h"
#include "server/record/output.h"
#include "server/record/supervisor.h"

namespace memprofd {
namespace {

// As a profile argument, which may not pass for a flag.
std::string ProfileWord(const std::string& path) {
  const bool is_plain = std::ranges::all_of(path, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::strchr("/._-", letter) != nullptr;
  });
  std::string word = path.starts_with('-') ? "./" + path : path;
  if (is_plain) return word;
  if (Printable(word) == word) return ShellQuoted(word);
  boost::replace_all(word, "\\", "\\\\");
  boost::replace_all(word, "'", "\\'");
  return "$'" + Printable(word) + "'";
}

// A daemon's settings name its profiles and their files, which mean nothing for the new one.
Settings WithoutProfiles(Settings settings) {
  settings.profiles = settings.binaries = settings.symbols = settings.optimized = settings.compiler_reports = {};
  return settings;
}

// Leaves the warnings about names in `warnings`.
record::RecordedFiles MakeFiles(Capture capture, const Settings& settings, const Progress& progress,
                                std::vector<std::string>& warnings) {
  NamingOptions naming{{settings.debug_dirs}, settings.system_prefixes};
  for (const std::string& binary : settings.binaries) naming.binaries.push_back(config::SplitAssignment(binary).path);
  ImportedCapture imported = ImportCapture(std::move(capture), naming, progress);
  warnings = std::move(imported.warnings);
  return {std::move(imported.profile), SymbolsFileJson(MapSources(std::move(imported.symbols), settings.source_maps))};
}

void WriteSnapshot(record::Collector& collector, const record::Output& output, const RecordOptions& options,
                   const Settings& settings) {
  std::vector<std::string> warnings;  // They come once, at the end.
  const record::RecordedFiles files = MakeFiles(collector.Finish(RecordingEnd::kSnapshot), settings, {}, warnings);
  const std::string path = options.keeps_snapshots ? output.WriteNumbered(files) : output.path();
  output.Write(files);
  Announce(fmt::format("memprofd: wrote a snapshot to {}", path));
}

// The run cannot be repeated, so what cannot be written is kept elsewhere.
void WriteOrKeep(const record::Output& output, const record::RecordedFiles& files) {
  try {
    output.Write(files);
  } catch (const Error& error) {
    std::string advice;
    try {
      advice = fmt::format("the profile is kept for: memprofd record --from {} -o {}",
                           ProfileWord(record::KeepInFolder(files)), ProfileWord(output.path()));
    } catch (const std::exception& second) {
      advice = fmt::format("nor could it be kept elsewhere: {}", second.what());
    }
    throw Error(error.code(), fmt::format("{}; {}", error.what(), advice));
  }
}

// On standard error, since standard output is the program's.
void ShowRecording(const std::string& path, Settings settings) {
  settings.profiles = {"recording=" + path};
  settings.source_maps = {};
  spdlog::set_level(spdlog::level::err);  // The warnings about its names have been given.
  LocalApi api(std::move(settings));
  std::istringstream lines(
      fmt::format("\n{}\n{}\n{}\n", api.Run(Target("/summary"), [](Call& call) { return SummaryTable(call, {}); }),
                  api.Run(Target("/timeline"), SmallTimeline),
                  api.Run(Target("/findings?limit=3"), [](Call& call) { return FindingsTable(call, {}); })));
  for (std::string line; std::getline(lines, line);) Announce(line);
}

void AnnounceProfile(const std::string& path, const Settings& settings) {
  if (std::filesystem::is_regular_file(path)) ShowRecording(path, WithoutProfiles(settings));
  Announce(fmt::format("Wrote {}. To explore it, run: memprofd {}", path, ProfileWord(path)));
}

void WarnOfCrash(const std::string& program, int status) {
  constexpr std::array kCrashes = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  if (!WIFSIGNALED(status) || std::ranges::count(kCrashes, WTERMSIG(status)) == 0) return;
  spdlog::warn("{} crashed with SIG{}, and the recording ends there; find the cause in a debugger", program,
               sigabbrev_np(WTERMSIG(status)));
}

void FinishRecording(record::Collector& collector, const record::Output& output, const std::string& program, int status,
                     const Settings& settings) {
  if (!collector.has_started()) {
    Fail(ErrorCode::kUnsupported,
         "{} ended before it loaded the recorder; check that it starts by itself, and that it "
         "uses glibc 2.35 or later",
         program);
  }
  WarnOfCrash(program, status);
  if (collector.has_cut_stacks()) {
    spdlog::warn("some stacks had more than {} frames, and lack their outermost callers", recorder::kMaxFrames);
  }
  Capture capture = collector.Finish(WIFSIGNALED(status) ? RecordingEnd::kSignal : RecordingEnd::kExit);
  const std::vector<std::string> missed = capture.missed;
  std::vector<std::string> warnings;
  WriteOrKeep(output, MakeFiles(std::move(capture), settings, TerminalProgress(), warnings));
  for (const std::string& warning : warnings) spdlog::warn("{}", warning);
  for (const std::string& gap : missed) spdlog::warn("the profile is incomplete: {}", gap);
  AnnounceProfile(output.path(), settings);
}

}  // namespace

int RunRecord(const RecordOptions& options, const Settings& settings) {
  if (options.command.empty() == options.folder.empty()) {
    Fail(ErrorCode::kBadRequest, "name one program, as in 'memprofd record -- ./app'; see 'memprofd record --help'");
  }
  const record::Output output(options.output, options.command.empty() ? "" : options.command.front());
  if (!options.folder.empty()) {
    output.Write(record::ReadKeptFolder(options.folder));
    record::RemoveKeptFolder(options.folder);
    AnnounceProfile(output.path(), settings);
    return EXIT_SUCCESS;
  }

  std::optional<std::chrono::milliseconds> period;
  if (!options.every.empty()) period = WithSubject("--every", [&] { return config::ParseDuration(options.every); });
  for (const std::string& binary : settings.binaries) CheckBinary(config::SplitAssignment(binary).path);
  const record::Program program(options.command);
  record::Supervisor supervisor;
  record::Collector collector(options.command, {options.slow_unwind, record::WantsRuntimeDump()});
  const int status =
      supervisor.Run(program, collector, [&] { WriteSnapshot(collector, output, options, settings); }, period);
  record::Supervisor::WarnOfNextSignal();
  try {
    FinishRecording(collector, output, program.name(), status, settings);
  } catch (const Error& error) {
    // The program's own failure comes first.
    if (status == 0) throw;
    spdlog::error("{}", error.what());
  }
  return record::Supervisor::PassOn(status);
}

}  // namespace memprofd

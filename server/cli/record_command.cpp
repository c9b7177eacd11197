#include "server/cli/commands.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <utility>

#include "config/values.h"
#include "core/base/text.h"
#include "core/file/atomic_file.h"
#include "core/import/merger.h"
#include "core/source/source_text.h"
#include "proto-json/answers/symbols_file.h"
#include "server/catalog/name_loader.h"
#include "server/cli/local_api.h"
#include "server/cli/logging.h"
#include "server/cli/tables.h"
#include "server/cli/terminal_progress.h"
#include "server/record/snapshots.h"
#include "server/record/supervisor.h"

namespace memprofd {
namespace {

using record::RecordingFolder;

constexpr std::string_view kProfileExtension = ".memprofdata";

// It is checked before the program runs, which may be for hours.
std::string RecordedProfilePath(const RecordOptions& options) {
  std::filesystem::path path = options.output;
  std::error_code absent;
  if (!path.has_filename() || is_directory(path, absent)) {
    if (options.command.empty()) Fail(ErrorCode::kBadRequest, "--from needs -o NAME");
    path /= std::filesystem::path(options.command.front()).filename();
  }
  if (path.extension() != kProfileExtension) path += kProfileExtension;
  const std::filesystem::path directory = path.has_parent_path() ? path.parent_path() : ".";
  if (access((directory / "").c_str(), W_OK | X_OK) != 0) {
    Fail(ErrorCode::kSystem, "{}; give another place with -o",
         Error::System("write to", directory.string(), errno).what());
  }
  return path;
}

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

// Gives what the profile does not hold.
std::vector<std::string> WriteRecordedProfile(const RecordingFolder& folder, const std::string& path,
                                              const Settings& settings, const Progress& progress) {
  record::Snapshots snapshots = record::ReadSnapshots(folder);
  std::vector<std::string> warnings = std::move(snapshots.warnings);
  for (const std::string& binary : settings.binaries)
    snapshots.binaries.push_back(config::SplitAssignment(binary).path);
  Merger merger({.binaries = snapshots.binaries,
                 .binary_options = {settings.debug_dirs},
                 .raw_origin = RawOrigin::kRecordCommand},
                progress);
  for (std::string& file : snapshots.raw_files) {
    std::ranges::move(merger.Add(std::exchange(file, {})), std::back_inserter(warnings));
  }
  const NameLoader::Inputs inputs{.binaries = merger.UsedBinaries(), .are_binaries_certain = true};
  const MergedProfile merged = std::move(merger).Finish();
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());

  // Under a path of its own, or the symbols file of an earlier recording would add its names.
  const Source unsaved{.name = ProfileName(path), .path = folder.root() / "profile"};
  const Profile profile(merged.bytes);
  const Settings own = WithoutProfiles(settings);
  NameLoader loader(own, nullptr);
  const NameLoader::Loaded loaded = loader.Load(unsaved, profile, inputs, progress);
  const std::string symbols = SymbolsFileJson(WithSourceChecksums(loaded.names->symbols(), inputs.binaries));
  WriteFilesAtomically({{Source{.path = path}.SidecarPath(), symbols}, {path, merged.bytes}});
  return warnings;
}

void WriteSnapshot(const RecordingFolder& folder, const std::string& path, const Settings& settings) {
  folder.TakeSnapshots();
  for (const std::string& trouble : record::SnapshotTroubles(folder)) spdlog::warn("{}", trouble);
  if (!folder.HasSnapshot()) return;
  // The warnings come once, at the end.
  spdlog::set_level(spdlog::level::err);
  WriteRecordedProfile(folder, path, settings, {});
  Announce(fmt::format("memprofd: wrote a snapshot to {}", path));
}

std::string KeptFolderAdvice(const RecordingFolder& folder, const std::string& path) {
  return fmt::format("the snapshots are kept for: memprofd record --from {} -o {}", ProfileWord(folder.root()),
                     ProfileWord(path));
}

// On standard error, since standard output is the program's.
void ShowRecording(const std::string& path, Settings settings) {
  settings.profiles = {"recording=" + path};
  settings.source_maps = {};
  spdlog::set_level(spdlog::level::err);  // The warnings about its names have been given.
  LocalApi api(std::move(settings));
  std::istringstream lines(fmt::format("\n{}\n{}\n", api.Run(Target("/summary"), SummaryTable),
                                       api.Run(Target("/findings?limit=3"), FindingsTable)));
  for (std::string line; std::getline(lines, line);) Announce(line);
}

void FinishRecording(const RecordingFolder& folder, const std::string& path, const Settings& settings) {
  try {
    for (const std::string& warning : WriteRecordedProfile(folder, path, settings, TerminalProgress())) {
      spdlog::warn("{}", warning);
    }
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}; {}", error.what(), KeptFolderAdvice(folder, path)));
  }
  folder.Remove();
  if (std::filesystem::is_regular_file(path)) ShowRecording(path, WithoutProfiles(settings));
  Announce(fmt::format("Wrote {}. To explore it, run: memprofd {}", path, ProfileWord(path)));
}

// Empty if there is nothing to tell.
std::string DescribeEnd(const std::string& program, int status, const RecordingFolder& folder) {
  const std::span<const record::ProcessSlot> processes = folder.processes();
  const auto lost = std::ranges::count_if(processes, [](const record::ProcessSlot& one) { return !one.has_ended; });
  const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const char* const abbreviation = sigabbrev_np(number);
  const std::string signal =
      abbreviation != nullptr ? fmt::format("SIG{}", abbreviation) : fmt::format("signal {}", number);
  if (lost > 0) {
    return fmt::format(
        "{}, so {}; stop it with SIGTERM or Ctrl-C, or record with --every TIME",
        number != 0 ? fmt::format("{} was killed by {}", program, signal)
                    : fmt::format("{} of {} recorded processes ended without a last snapshot, as after SIGKILL", lost,
                                  processes.size()),
        folder.HasSnapshot() ? "the profile lacks what came after the latest snapshot" : "there is no profile");
  }
  constexpr std::array kCrashes = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  if (std::ranges::count(kCrashes, number) == 0) return {};
  return fmt::format("{} crashed with {}, and the recording ends there; find the cause in a debugger", program, signal);
}

// Gives the status to end with.
int RecordProgram(const RecordOptions& options, const std::string& path, const Settings& settings) {
  std::optional<std::chrono::milliseconds> period;
  try {
    if (!options.every.empty()) period = config::ParseDuration(options.every);
  } catch (const Error& error) {
    throw error.About("--every");
  }
  record::Supervisor supervisor;
  const RecordingFolder folder = RecordingFolder::Create();
  int status = 0;
  try {
    const record::Program program(options.command, folder.shared(), options.slow_unwind);
    status = supervisor.Run(program, folder, [&] { WriteSnapshot(folder, path, settings); }, period);
    for (const std::string& line : record::RuntimeMessages(folder)) Announce(line);
    std::vector<std::string> troubles = record::SnapshotTroubles(folder);
    if (folder.processes().empty()) {
      troubles.push_back(program.WhyNotRecorded());
    } else if (std::string end = DescribeEnd(program.name(), status, folder); !end.empty()) {
      troubles.push_back(std::move(end));
    } else if (troubles.empty() && !folder.HasSnapshot()) {
      troubles.push_back(
          fmt::format("{} allocated nothing before it ran a program that is not instrumented", program.name()));
    }
    for (const std::string& line : troubles)
      spdlog::log(folder.HasSnapshot() ? spdlog::level::warn : spdlog::level::err, "{}", line);
  } catch (const Error&) {
    if (!folder.HasSnapshot()) folder.Remove();
    throw;
  }

  int written = W_EXITCODE(EXIT_FAILURE, 0);
  if (!folder.HasSnapshot()) {
    folder.Remove();
  } else {
    if (options.slow_unwind)
      spdlog::warn("--slow-unwind slowed the program, so lifetimes are longer, and more looks cold and held");
    written = supervisor.RunToEnd([&] { FinishRecording(folder, path, settings); });
  }
  std::error_code absent;
  if (WIFSIGNALED(written) && exists(folder.root(), absent)) {
    spdlog::error("interrupted while {} was written; {}", path, KeptFolderAdvice(folder, path));
  }
  return status != 0 ? status : written;
}

}  // namespace

int RunRecord(const RecordOptions& options, const Settings& settings) {
  if (options.command.empty() == options.folder.empty()) {
    Fail(ErrorCode::kBadRequest, "name one program, as in 'memprofd record -- ./app'; see 'memprofd record --help'");
  }
  const std::string path = RecordedProfilePath(options);
  if (options.folder.empty()) return record::Supervisor::PassOn(RecordProgram(options, path, settings));

  const RecordingFolder folder(options.folder);
  if (folder.IsInUse())
    Fail(ErrorCode::kUnavailable, "recorded processes still use {}; stop them first", options.folder);
  if (!folder.HasSnapshot()) Fail(ErrorCode::kUnsupported, "{} holds no snapshot; record again", options.folder);
  for (const std::string& trouble : record::SnapshotTroubles(folder)) spdlog::warn("{}", trouble);
  FinishRecording(folder, path, settings);
  return 0;
}

}  // namespace memprofd

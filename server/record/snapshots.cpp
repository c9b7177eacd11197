#include "server/record/snapshots.h"

#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <system_error>

#include "core/format/file_kind.h"
#include "core/import/process_history.h"
#include "server/record/program.h"

namespace memprofd::record {
namespace {

constexpr std::size_t kMaxRuntimeMessages = 100;

// Empty if there is none. A snapshot is never written to again, only replaced.
std::string ReadSnapshotFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file && errno == ENOENT) return {};
  std::string bytes(file ? static_cast<std::size_t>(file.tellg()) : 0, '\0');
  if (!file.seekg(0).read(bytes.data(), std::ssize(bytes))) throw Error::System("read", path.string(), errno);
  return bytes;
}

std::vector<std::string> RuntimeLogs(const RecordingFolder& folder) {
  std::vector<std::string> logs;
  for (const auto& entry : std::filesystem::directory_iterator(folder.shared())) {
    if (entry.path().stem() == kRuntimeLogPrefix) logs.push_back(ReadSnapshotFile(entry.path()));
  }
  return logs;
}

// Gathers the dumps of processes, and the files that their segments may come from.
class DumpCollector {
 public:
  void Add(std::string_view dump) {
    if (dump.empty()) return;
    const RawProfile raw(dump);
    for (const RawSegment& segment : raw.dumps().back()) build_ids_.insert(segment.build_id);
    by_version_[raw.version()] += dump;
  }

  void AddMaps(const std::string& maps) {
    std::istringstream lines(maps);
    for (std::string line; std::getline(lines, line);) {
      // "start-end r-xp offset device inode path"
      const std::size_t path = line.find('/');
      if (path == std::string::npos || line.compare(line.find(' '), 4, " r-x") != 0) continue;
      RE2::GlobalReplace(&line, R"(\\012)", "\n");
      paths_.insert(line.substr(path));
    }
  }

  void MoveTo(Snapshots& snapshots) {
    for (auto& [version, bytes] : by_version_) snapshots.raw_files.push_back(std::move(bytes));
    std::set<std::string> seen_ids;
    for (const std::string& path : paths_) {
      const std::string name = std::filesystem::path(path).filename();
      if (name.starts_with(kLibraryName) || name.starts_with("libclang_rt.") || name.starts_with("memfd:")) continue;
      const std::unique_ptr<ElfFile> file = ElfFile::OpenIfThere(path);
      if (file == nullptr || !file->is_linked()) {
        snapshots.warnings.push_back(fmt::format(
            "{} cannot be read any more, so its allocations go to its callers; give a copy with --binary", path));
        continue;
      }
      // The frames of the system's libraries would be in every stack, where no compiler could match them.
      if (file->FindSection(".debug_info") == nullptr && !IsInstrumented(*file)) continue;
      // It may be of a process without a snapshot, or a later build.
      if (!build_ids_.contains(file->build_id()) && !build_ids_.contains("")) continue;
      if (file->build_id().empty() || seen_ids.insert(file->build_id()).second) snapshots.binaries.push_back(path);
    }
  }

 private:
  std::map<int, std::string> by_version_;
  std::set<std::string> build_ids_;
  std::set<std::string> paths_;
};

std::string DescribeFailure(int failure) {
  switch (failure) {
    case kAllocatorBusy:
      return "a lock of the allocator stayed taken; have signal handlers set a flag, and exit outside of them";
    case kDeadlinePassed:
      return "the runtime did not finish its dump in time; record a shorter run";
    case kDumpCrashed:
      return "the dump crashed or was killed; look for a damaged heap with -fsanitize=address, or free some memory";
    case kNotRawDump:
      return "the runtime wrote no raw dump; take print_text out of MEMPROF_OPTIONS";
    default:
      return std::generic_category().message(failure) + "; the snapshots go to TMPDIR";
  }
}

}  // namespace

Snapshots ReadSnapshots(const RecordingFolder& folder) {
  Snapshots snapshots;
  DumpCollector dumps;
  std::map<std::size_t, ProcessHistory> histories;
  const std::span<const ProcessSlot> processes = folder.processes();
  // Children first.
  for (std::size_t slot = processes.size(); slot-- > 0;) {
    const std::string latest = ReadSnapshotFile(folder.FileOf(slot, kLatestDump));
    const std::string inherited = ReadSnapshotFile(folder.FileOf(slot, kInheritedDump));
    if (latest.empty() && !histories.contains(slot) && inherited.empty()) continue;
    for (const char* ending : {kFirstMaps, kLatestMaps}) dumps.AddMaps(ReadSnapshotFile(folder.FileOf(slot, ending)));
    const std::size_t parent = processes[slot].parent;
    if (parent >= slot && !histories.contains(slot)) {
      dumps.Add(latest);
      continue;
    }
    ProcessHistory& history = histories[slot];
    if (!latest.empty()) history.AddView(RawProfile(latest));
    // A child that never allocated has nothing but what it inherited.
    if (const std::string& start = inherited.empty() ? latest : inherited; parent < slot && !start.empty()) {
      history.HandOver(RawProfile(start), histories[parent]);
    }
    dumps.Add(history.ToRawDump(std::uint64_t{slot + 1} << 32));
    histories.erase(slot);
  }

  bool has_own_dumps = false;
  for (const std::string& log : RuntimeLogs(folder)) {
    if (LogTextLength(log) == log.size()) continue;
    dumps.Add(log);
    has_own_dumps = true;
  }
  if (has_own_dumps) {
    snapshots.warnings.emplace_back(
        "the program had the runtime dump, as __memprof_profile_dump() does, and the blocks that were alive then count "
        "twice; leave the snapshots to 'memprofd record'");
  }
  dumps.MoveTo(snapshots);
  return snapshots;
}

std::vector<std::string> SnapshotTroubles(const RecordingFolder& folder) {
  std::map<std::string, std::vector<int>> processes_by_trouble;
  for (const ProcessSlot& process : folder.processes()) {
    const auto add = [&](const std::string& trouble) { processes_by_trouble[trouble].push_back(process.pid); };
    if (process.inherited_failure == kAllocatorBusy) {
      add("forked while another thread was in the allocator, so its own allocations are missing; record again");
    } else if (process.inherited_failure != kNoFailure) {
      add("its own allocations cannot be told from its parent's: " + DescribeFailure(process.inherited_failure));
    } else if (process.failure != kNoFailure) {
      add("the latest snapshot failed: " + DescribeFailure(process.failure));
    }
    if (process.has_huge_block)
      add("a block of 4 GiB or more counts too little, since the runtime keeps 32 bits of a size");
  }
  std::vector<std::string> troubles;
  for (const auto& [trouble, ids] : processes_by_trouble) {
    const std::string others = ids.size() > 1 ? fmt::format(" and {} more", ids.size() - 1) : "";
    troubles.push_back(fmt::format("process {}{}: {}", ids.front(), others, trouble));
  }
  if (folder.processes_past_limit() > 0) {
    troubles.push_back(fmt::format("{} processes are missing, since the limit is {}; record a shorter run",
                                   folder.processes_past_limit(), kMaxProcesses));
  }
  return troubles;
}

std::vector<std::string> RuntimeMessages(const RecordingFolder& folder) {
  std::vector<std::string> messages;
  for (const std::string& log : RuntimeLogs(folder)) {
    std::istringstream lines(log.substr(0, LogTextLength(log)));
    for (std::string line; messages.size() < kMaxRuntimeMessages && std::getline(lines, line);) {
      messages.push_back(line);
    }
  }
  return messages;
}

}  // namespace memprofd::record

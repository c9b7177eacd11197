#include "server/record/missed.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "server/record/program.h"

namespace memprofd::record {
namespace {

constexpr std::size_t kMaxMissedLines = 20;
constexpr std::chrono::seconds kStartTime{2};

}  // namespace

void Missed::ExpectProgram(const std::string& path) {
  expected_.emplace(FileNameOf(path), Expected{path, std::chrono::steady_clock::now()});
}

// The latest, since an earlier one of that name may be one that never reports.
bool Missed::TakeExpected(std::string_view name) {
  const auto [first, end] = expected_.equal_range(name);
  if (first != end) expected_.erase(std::prev(end));
  return first != end;
}

void Missed::ForgetProgram(const std::string& path) { TakeExpected(FileNameOf(path)); }

void Missed::SeeProgram(const std::string& path) {
  // `fexecve` gives no name.
  if (TakeExpected(FileNameOf(path)) || (path.starts_with("/dev/fd/") && TakeExpected(""))) return;
  if (path != "/bin/sh") return;
  // `execvp` gives the shell a script without "#!".
  const auto is_bare_script = [](const auto& entry) { return IsBareScript(entry.second.path); };
  if (const auto script = std::ranges::find_if(expected_, is_bare_script); script != expected_.end())
    expected_.erase(script);
}

void Missed::Add(recorder::Blindness blindness, const std::string& path) {
  switch (blindness) {
    case recorder::Blindness::kOwnAllocator:
      lines_.insert(
          fmt::format("{} has a malloc of its own, whose blocks cannot be seen; build it with the C library's "
                      "allocator, or link its allocator dynamically",
                      path));
      return;
    case recorder::Blindness::kOtherNamespace:
      lines_.insert(
          fmt::format("{} was loaded with dlmopen, which gave it a malloc of its own; load it with dlopen", path));
      return;
    case recorder::Blindness::kNoShadow:
      lines_.insert(
          "the accesses of an instrumented process were not counted, for lack of address space; lift ulimit -v "
          "and ulimit -f");
      return;
  }
  AddDamage();
}

void Missed::AddOutOfMemory(std::uint64_t time_ns) {
  lines_.insert(
      fmt::format("the recording stopped after {:.1f} s, since memory ran out; give it more, or record a smaller run",
                  static_cast<double>(time_ns) / 1e9));
}

void Missed::AddDamage() {
  lines_.insert(
      "the program wrote over the recorder's memory, and events were lost; find that write with AddressSanitizer");
}

std::vector<std::string> Missed::Lines(const recorder::Header& header, bool is_snapshot) const {
  std::set<std::string> lines = lines_;
  if (const std::uint32_t count = header.threads_past_limit; count > 0) {
    lines.insert(fmt::format("threads were not recorded ({} in all), since {} others ran at the time; use fewer", count,
                             header.max_rings));
  }
  if (const std::uint32_t count = header.threads_without_memory; count > 0) {
    lines.insert(
        fmt::format("threads were not recorded ({} in all), for lack of address space; raise ulimit -v", count));
  }
  std::set<std::string> paths;
  for (const auto& [name, expected] : expected_) {
    if (!is_snapshot || expected.time + kStartTime < std::chrono::steady_clock::now()) paths.insert(expected.path);
  }
  for (const std::string& path : paths) {
    lines.insert(fmt::format("{} was started but not recorded: {}", path.empty() ? "a program" : path,
                             WhyNotRecordable(path).value_or(
                                 "it may be static or setuid, or may not read the recorder's library; record the "
                                 "programs that matter by themselves")));
  }
  std::vector<std::string> listed(lines.begin(), lines.end());
  if (listed.size() <= kMaxMissedLines) return listed;
  listed.resize(kMaxMissedLines);
  listed.back() = fmt::format("{} more such things were not recorded", lines.size() - kMaxMissedLines + 1);
  return listed;
}

}  // namespace memprofd::record

#include "server/record/system_memory.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/base/text.h"
#include "core/file/descriptor.h"

namespace memprofd::record {
namespace {

constexpr std::uint64_t kKibibyte = 1024;

// A small file of lines such as "RssAnon:   120 kB".
class KernelFile {
 public:
  explicit KernelFile(const std::string& path) : text_('\n' + ReadFileStart(path, 8192).value_or("")) {}

  // What follows `key` at the start of a line.
  std::string_view After(std::string_view key) const {
    const std::size_t at = text_.find('\n' + std::string(key));
    const std::string_view rest = at == std::string::npos ? "" : std::string_view(text_).substr(at + 1 + key.size());
    return rest.substr(0, rest.find('\n'));
  }
  std::optional<std::uint64_t> Number(std::string_view key = "") const {
    const std::string_view rest = Trimmed(After(key));
    return ParseWhole<std::uint64_t>(rest.substr(0, rest.find(' ')));
  }

 private:
  std::string text_;
};

KernelFile StatusOf(pid_t process) { return KernelFile(fmt::format("/proc/{}/status", process)); }

std::uint64_t AvailableBytes() {
  std::uint64_t available = UINT64_MAX;
  const KernelFile machine("/proc/meminfo");
  if (const auto memory = machine.Number("MemAvailable:")) {
    available = (*memory + machine.Number("SwapFree:").value_or(0)) * kKibibyte;
  }
  const std::string group = fmt::format("/sys/fs/cgroup{}/memory.", KernelFile("/proc/self/cgroup").After("0::"));
  if (const auto limit = KernelFile(group + "max").Number()) {
    const KernelFile use(group + "stat");
    const std::uint64_t used = use.Number("anon ").value_or(0) + use.Number("shmem ").value_or(0);
    available = std::min(available, *limit - std::min(used, *limit));
  }
  return available;
}

}  // namespace

bool IsDescendant(pid_t process) {
  constexpr int kMaxGenerations = 256;
  for (int i = 0; i < kMaxGenerations && process > 0; ++i) {
    process = static_cast<pid_t>(StatusOf(process).Number("PPid:").value_or(0));
    if (process == getpid()) return true;
  }
  return false;
}

std::optional<ResidentSize> ReadResidentSize(pid_t process) {
  const KernelFile status = StatusOf(process);
  const std::optional<std::uint64_t> current = status.Number("VmRSS:");
  if (!current) return std::nullopt;
  const auto own = [shared = status.Number("RssShmem:").value_or(0)](std::uint64_t all) {
    return (all - std::min(all, shared)) * kKibibyte;
  };
  return ResidentSize{own(*current), own(std::max(*current, status.Number("VmHWM:").value_or(0)))};
}

bool IsMemoryShort() {
  constexpr std::uint64_t kLittleBytes = 128 << 20;
  const std::uint64_t available = AvailableBytes();
  return available < kLittleBytes && available < StatusOf(getpid()).Number("RssAnon:").value_or(0) * kKibibyte;
}

}  // namespace memprofd::record

#include "core/base/parallel.h"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace memprofd {

std::size_t PartsFor(std::size_t count) {
  constexpr std::size_t kLeastPerPart = 20'000;
  static const std::size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  return std::clamp<std::size_t>(count / kLeastPerPart, 1, most);
}

void RunInParts(std::size_t count, std::size_t parts,
                const std::function<void(std::size_t, std::size_t, std::size_t)>& run) {
  const auto run_part = [&](std::size_t part) { run(part, count * part / parts, count * (part + 1) / parts); };
  std::vector<std::future<void>> others;  // Their destructors wait, also when this thread throws.
  for (std::size_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, run_part, part));
  }
  run_part(0);
  for (std::future<void>& other : others) other.get();
}

void RunBoth(const std::function<void()>& first, const std::function<void()>& second) {
  RunInParts(2, 2, [&](std::size_t part, std::size_t, std::size_t) { part == 0 ? first() : second(); });
}

}  // namespace memprofd

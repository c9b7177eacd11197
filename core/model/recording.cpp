#include "core/model/recording.h"

#include <algorithm>

#include "core/model/mem_info.h"

namespace memprofd {

void HeapTimeline::Series::AddTo(std::span<std::uint64_t> sizes) const {
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const std::size_t end = step + 1 < steps.size() ? steps[step + 1].interval : sizes.size();
    for (std::size_t i = steps[step].interval; i < end; ++i) sizes[i] = SaturatingAdd(sizes[i], steps[step].live_size);
  }
}

AccessHistogram& AccessHistogram::operator+=(const AccessHistogram& other) {
  cells.resize(std::max(cells.size(), other.cells.size()));
  for (std::size_t i = 0; i < other.cells.size(); ++i) cells[i] = SaturatingAdd(cells[i], other.cells[i]);
  is_truncated |= other.is_truncated;
  saturated.insert(other.saturated.begin(), other.saturated.end());
  return *this;
}

}  // namespace memprofd

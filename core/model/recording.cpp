#include "core/model/recording.h"

#include <algorithm>

#include "core/model/mem_info.h"

namespace memprofd {

AccessHistogram& AccessHistogram::operator+=(const AccessHistogram& other) {
  cells.resize(std::max(cells.size(), other.cells.size()));
  for (std::size_t i = 0; i < other.cells.size(); ++i) cells[i] = SaturatingAdd(cells[i], other.cells[i]);
  is_truncated |= other.is_truncated;
  saturated.insert(other.saturated.begin(), other.saturated.end());
  return *this;
}

}  // namespace memprofd

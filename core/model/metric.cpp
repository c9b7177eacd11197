#include "core/model/metric.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"

namespace memprofd {

Metric ParseMetricName(std::string_view name) {
  std::array<std::string_view, kMetrics.size()> names;
  std::ranges::transform(kMetrics, names.begin(), &MetricTraits::name);
  const auto row = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (row == names.size())
    Fail(ErrorCode::kBadRequest, "'{}' is not one of {}", name, fmt::to_string(fmt::join(names, ", ")));
  return kAllMetrics[row];
}

}  // namespace memprofd

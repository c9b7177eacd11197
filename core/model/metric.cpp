#include "core/model/metric.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/advice.h"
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

MetricSet::MetricSet(const Schema& schema) : has_classes_(schema.CanClassify()), is_set_(true) {
  for (std::size_t row = 0; row < kMetrics.size(); ++row) {
    const auto& needs = kMetrics[row].needs;
    const auto missing = std::ranges::find_if(needs, [&](const auto& field) { return field && !schema.Has(*field); });
    if (missing != needs.end()) missing_fields_[row] = *missing;
  }
}

void MetricSet::Require(Metric metric, std::string_view profile) const {
  if (const std::optional<Field> field = missing_fields_[static_cast<std::size_t>(metric)]) {
    Fail(ErrorCode::kBadRequest, "measuring by {} needs the field {}, which profile '{}' lacks{}", NameOf(metric),
         TraitsOf(*field).name, profile, Advice(NextStep::kListFields));
  }
}

}  // namespace memprofd

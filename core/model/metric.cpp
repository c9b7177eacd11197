#include "core/model/metric.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

MetricSet::MetricSet(const Schema& schema, bool is_recorded)
    : has_classes_(schema.CanClassify()), is_recorded_(is_recorded), is_set_(true) {
  for (std::size_t row = 0; row < kMetrics.size(); ++row) {
    const auto& needs = kMetrics[row].needs;
    const auto missing = std::ranges::find_if(needs, [&](const auto& field) { return field && !schema.Has(*field); });
    if (missing != needs.end()) missing_fields_[row] = *missing;
  }
}

bool MetricSet::IsExact(Metric metric, const Thresholds& thresholds) const {
  if (TraitsOf(metric).origin != Origin::kRecorderOrMean) return true;
  return is_recorded_ && (metric != Metric::kTemporaryCount || thresholds.temporary_lifetime_s == kTemporaryLifetimeS);
}

std::string MetricSet::TitleOf(Metric metric, const Thresholds& thresholds) const {
  return fmt::format("{}{}", TraitsOf(metric).title, IsExact(metric, thresholds) ? "" : " (estimate)");
}

std::string MetricSet::ColumnOf(Metric metric) const {
  return fmt::format("{}{}", TraitsOf(metric).column, metric == Metric::kByteSeconds && !is_recorded_ ? "~" : "");
}

void MetricSet::Require(Metric metric, std::string_view profile) const {
  if (Has(metric)) return;
  const std::optional<Field> field = missing_fields_[static_cast<std::size_t>(metric)];
  if (!field) {
    Fail(ErrorCode::kBadRequest, "profile '{}' has no {}, which LLVM's runtime does not measure{}", profile,
         NameOf(metric), Advice(NextStep::kRecord));
  }
  Fail(ErrorCode::kBadRequest, "measuring by {} needs the field {}, which profile '{}' lacks{}", NameOf(metric),
       TraitsOf(*field).name, profile, Advice(is_recorded_ ? NextStep::kInstrument : NextStep::kListFields));
}

}  // namespace memprofd

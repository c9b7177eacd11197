#include "core/query/scale.h"

#include <cmath>

#include "core/base/advice.h"
#include "core/base/error.h"

namespace memprofd {

Scale Scale::Between(const Totals& base, const Totals& current, Metric metric) {
  if (base[metric] == current[metric]) return {};
  if (base[metric] == 0) {
    Fail(ErrorCode::kBadRequest, "the base has no {} to scale up{}", NameOf(metric), Advice(NextStep::kScaleByFactor));
  }
  return Scale(static_cast<long double>(current[metric]) / static_cast<long double>(base[metric]));
}

std::uint64_t Scale::operator()(std::uint64_t value) const {
  if (is_one()) return value;
  const long double scaled = std::round(factor_ * static_cast<long double>(value));
  return scaled >= static_cast<long double>(UINT64_MAX) ? UINT64_MAX : static_cast<std::uint64_t>(scaled);
}

Totals Scale::operator()(Totals totals) const {
  for (std::uint64_t& value : totals.values) value = (*this)(value);
  return totals;
}

}  // namespace memprofd

#pragma once

#include <cstdint>

#include "core/model/totals.h"

namespace memprofd {

// What the base of a comparison is multiplied by, as when it has fewer runs than the other side.
class Scale {
 public:
  Scale() = default;
  explicit Scale(long double factor) : factor_(factor) {}
  // The one that takes `base` to `current`. Throws kBadRequest if none does.
  static Scale Between(const Totals& base, const Totals& current, Metric metric);

  double factor() const { return static_cast<double>(factor_); }
  bool is_one() const { return factor_ == 1; }

  // Rounded to the nearest, and saturating.
  std::uint64_t operator()(std::uint64_t value) const;
  // The metrics alone: more runs have the same contexts.
  Totals operator()(Totals totals) const;

 private:
  long double factor_ = 1;  // Holds every 64-bit counter exactly.
};

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <string_view>

#include "core/model/mem_info.h"
#include "core/model/schema.h"

namespace memprofd {

// What rows and flame graphs are measured in.
enum class Metric { kTotalSize, kAllocCount, kColdSize };

// Sums over a set of contexts, each counted once. They saturate. A figure that the schema cannot give is 0.
struct Totals {
  std::uint64_t alloc_count = 0;
  std::uint64_t total_size = 0;
  std::uint64_t cold_size = 0;  // Of the cold observations, also those of mixed contexts.
  std::uint32_t contexts = 0;
  std::uint32_t cold_contexts = 0;

  [[gnu::always_inline]] Totals& operator+=(const Totals& other) {
    alloc_count = SaturatingAdd(alloc_count, other.alloc_count);
    total_size = SaturatingAdd(total_size, other.total_size);
    cold_size = SaturatingAdd(cold_size, other.cold_size);
    contexts += other.contexts;
    cold_contexts += other.cold_contexts;
    return *this;
  }

  std::uint64_t operator[](Metric metric) const {
    return metric == Metric::kTotalSize ? total_size : metric == Metric::kAllocCount ? alloc_count : cold_size;
  }

  // At an allocation line, this means that only cloning its callers lets the compiler hint it.
  bool ContextsDisagree() const { return cold_contexts > 0 && cold_contexts < contexts; }
};

enum class Scope { kSelf, kTotal };

// The totals at one function, line or file.
struct SelfAndTotal {
  Totals self;   // The contexts whose first visible frame is there.
  Totals total;  // Those with any frame there, once each even under recursion.

  const Totals& operator[](Scope scope) const { return scope == Scope::kSelf ? self : total; }
};

inline bool CanMeasure(const Schema& schema, Metric metric) {
  if (metric == Metric::kAllocCount) return schema.Has(Field::kAllocCount);
  return schema.Has(Field::kTotalSize) && (metric == Metric::kTotalSize || schema.CanClassify());
}

}  // namespace memprofd

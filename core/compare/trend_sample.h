#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <protozero/varint.hpp>
#include <string>
#include <vector>

#include "core/query/top.h"

namespace memprofd {

// A function, a file or a type, with what an answer says of it.
struct PlaceOwner {
  // Stands for the function, the file or the type of a place.
  static std::uint64_t KeyOf(const Place& place);

  Place PlaceAt(std::uint32_t line_offset) const { return {guid, line_offset, name}; }

  std::uint64_t key = 0;
  Guid guid{};
  std::string name;
  std::optional<FunctionSymbol> symbol;  // Without its code.
  std::uint64_t code_hash = 0;
  std::uint32_t type_size = 0;
};

// One profile's breakdown, packed small so that a year of them stays in memory after the profiles are closed.
class TrendSample {
 public:
  // Shares the names that the `neighbour`, which may be null, has too.
  TrendSample(const MetricSet& metrics, const Names* names, const Breakdown& breakdown, Scope scope,
              const TrendSample* neighbour);

  const Totals& totals() const { return totals_; }
  const MetricSet& metrics() const { return metrics_; }
  // Nothing without names.
  std::optional<Verdict> fit() const { return fit_; }
  // Without what it shares with its neighbour.
  std::uint64_t memory_bytes() const { return memory_bytes_; }

  // Calls `enter(owner)`, and then `visit(line_offset, value)` for each of that one's places, ascending.
  template <typename Enter, typename Visit>
  void ForEach(Metric metric, Enter enter, Visit visit) const {
    const std::string& values = values_[static_cast<std::size_t>(metric)];
    const char* next_in_layout = layout_.data();
    const char* next_value = values.data();
    const auto from_layout = [&] { return protozero::decode_varint(&next_in_layout, layout_.data() + layout_.size()); };
    for (const std::shared_ptr<const PlaceOwner>& owner : owners_) {
      enter(*owner);
      for (std::uint64_t count = from_layout(); count > 0; --count) {
        visit(static_cast<std::uint32_t>(from_layout()),
              values.empty() ? 0 : protozero::decode_varint(&next_value, values.data() + values.size()));
      }
    }
  }

 private:
  void AddOwner(const Place& place, const Names* names, const TrendSample* neighbour);

  Totals totals_;
  MetricSet metrics_;
  std::optional<Verdict> fit_;
  std::vector<std::shared_ptr<const PlaceOwner>> owners_;  // By GUID or name.
  // Varints: for each owner, how many places it has, and their line offsets.
  std::string layout_;
  std::array<std::string, kMetrics.size()> values_;  // A varint for each place, if it has the metric.
  std::uint64_t memory_bytes_ = sizeof(TrendSample);
};

}  // namespace memprofd

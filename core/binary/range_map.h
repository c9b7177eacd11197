#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>

namespace memprofd {

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// Gives addresses an owner, such as the number of a unit. A later assignment covers earlier ones.
class RangeMap {
 public:
  // The range must not be empty.
  void Assign(AddressRange range, std::uint32_t owner) {
    const std::optional<std::uint32_t> after = Find(range.end);
    const auto next = starts_.erase(starts_.lower_bound(range.begin), starts_.upper_bound(range.end));
    starts_.emplace_hint(starts_.emplace_hint(next, range.end, after), range.begin, owner);
  }

  std::optional<std::uint32_t> Find(std::uint64_t address) const {
    const auto next = starts_.upper_bound(address);
    return next == starts_.begin() ? std::nullopt : std::prev(next)->second;
  }

  // Calls `visit(AddressRange, owner)` in the order of addresses.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (auto at = starts_.begin(); at != starts_.end(); ++at) {
      if (at->second) visit(AddressRange{at->first, std::next(at)->first}, *at->second);
    }
  }

 private:
  // Each entry lasts until the next. The last one has no owner.
  std::map<std::uint64_t, std::optional<std::uint32_t>> starts_;
};

}  // namespace memprofd

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "core/model/field.h"

namespace memprofd {

// Which fields each allocation entry of a file has, and in which order.
class Schema {
 public:
  Schema() = default;
  // The fields must be distinct.
  explicit Schema(std::vector<Field> fields);

  // Ids 1 to `count`: 19 in LLVM 15, 25 in LLVM 16 to 18, and all 27 since.
  static Schema FirstFields(std::size_t count = kFieldCount);
  // The four fields that llvm-profdata writes by default.
  static Schema HotCold();

  const std::vector<Field>& fields() const { return fields_; }
  std::size_t entry_bytes() const { return entry_bytes_; }
  bool Has(Field field) const { return (present_ >> IndexOf(field) & 1) != 0; }
  // Where a field that the schema has starts within an entry's statistics.
  std::size_t OffsetOf(Field field) const { return offsets_[IndexOf(field)]; }
  // One field of an entry's statistics, which take `entry_bytes()`. 0 for a field that the schema lacks.
  std::uint64_t Read(const char* packed, Field field) const {
    if (!Has(field)) return 0;
    const auto load = [at = packed + OffsetOf(field)](auto value) {
      std::memcpy(&value, at, sizeof value);
      return value;
    };
    return TraitsOf(field).bytes == 4 ? load(std::uint32_t{}) : load(std::uint64_t{});
  }
  bool CanClassify() const {
    return Has(Field::kAllocCount) && Has(Field::kTotalLifetime) && Has(Field::kTotalLifetimeAccessDensity);
  }

  friend bool operator==(const Schema&, const Schema&) = default;

 private:
  std::vector<Field> fields_;
  std::array<std::uint8_t, kFieldCount> offsets_{};
  std::uint32_t present_ = 0;
  std::size_t entry_bytes_ = 0;
};

}  // namespace memprofd

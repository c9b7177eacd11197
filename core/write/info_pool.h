#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/alloc_type.h"
#include "core/model/schema.h"

namespace memprofd {

// An index into an InfoPool.
using InfoIndex = std::uint32_t;

// The statistics of allocation entries, packed as they will be written.
class InfoPool {
 public:
  explicit InfoPool(Schema schema = Schema::FirstFields()) : schema_(std::move(schema)) {}

  const Schema& schema() const { return schema_; }
  std::size_t size() const { return size_; }

  // Copies this pool's fields out of `packed`, which has the schema `from`. That must have all of them.
  InfoIndex Add(const Schema& from, std::string_view packed);
  // Drops, from all entries so far and to come, the fields that `other` lacks.
  void KeepOnly(const Schema& other);

  std::string_view operator[](InfoIndex info) const {
    return {bytes_.data() + info * schema_.entry_bytes(), schema_.entry_bytes()};
  }
  // 0 for a field that the schema lacks.
  std::uint64_t Get(InfoIndex info, Field field) const;
  Temperature TemperatureOf(InfoIndex info) const;

 private:
  Schema schema_;
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace memprofd

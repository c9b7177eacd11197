#include "core/write/info_pool.h"

#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace memprofd {

InfoIndex InfoPool::Add(const Schema& from, std::string_view packed) {
  if (size_ == std::numeric_limits<InfoIndex>::max()) {
    Fail(ErrorCode::kTooLarge, "there are more than the limit of {} allocation entries; merge fewer profiles", size_);
  }
  bytes_.resize(bytes_.size() + schema_.entry_bytes());
  char* entry = bytes_.data() + size_ * schema_.entry_bytes();
  for (const Field field : schema_.fields()) {
    if (field == Field::kAccessHistogram) continue;
    char* target = entry + schema_.OffsetOf(field);
    const char* source = &packed[from.OffsetOf(field)];
    // Constant sizes, so that each copy is one instruction.
    TraitsOf(field).bytes == 4 ? std::memcpy(target, source, 4) : std::memcpy(target, source, 8);
  }
  return static_cast<InfoIndex>(size_++);
}

void InfoPool::KeepOnly(const Schema& other) {
  std::vector<Field> shared = schema_.fields();
  if (std::erase_if(shared, [&](Field field) { return !other.Has(field); }) == 0) return;
  InfoPool narrow{Schema(std::move(shared))};
  for (InfoIndex info = 0; info < size_; ++info) narrow.Add(schema_, (*this)[info]);
  *this = std::move(narrow);
}

std::uint64_t InfoPool::Get(InfoIndex info, Field field) const { return schema_.Read((*this)[info].begin(), field); }

Temperature InfoPool::TemperatureOf(InfoIndex info) const {
  return Temperature::Of(Get(info, Field::kAllocCount), Get(info, Field::kTotalLifetime),
                         Get(info, Field::kTotalLifetimeAccessDensity));
}

}  // namespace memprofd

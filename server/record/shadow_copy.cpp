#include "server/record/shadow_copy.h"

#include <algorithm>

namespace memprofd::record {

using recorder::ShadowRange;

ShadowCopy::ShadowCopy(const Descriptor& shared_file, std::uint32_t part, bool is_histogram)
    : is_histogram_(is_histogram) {
  constexpr off_t kMaxExtentBytes = 64 << 20;
  const auto base = static_cast<off_t>(part * recorder::kShadowBytes);
  const off_t limit = base + static_cast<off_t>(recorder::kShadowBytes);
  for (off_t begin = base, end = base; (begin = lseek(shared_file.get(), end, SEEK_DATA)) >= 0 && begin < limit;) {
    end = std::min({lseek(shared_file.get(), begin, SEEK_HOLE), limit, begin + kMaxExtentBytes});
    // A process that still runs may have given the page back meanwhile.
    end = std::max<off_t>(end, begin + static_cast<off_t>(recorder::kPageBytes));
    Extent extent{{static_cast<std::uint64_t>(begin - base), static_cast<std::uint64_t>(end - base)}};
    extent.words.resize((end - begin) / sizeof(std::uint64_t));
    if (pread(shared_file.get(), extent.words.data(), end - begin, begin) > 0) extents_.push_back(std::move(extent));
  }
}

template <typename Visit>
void ShadowCopy::ForEachPart(ShadowRange range, Visit visit) const {
  auto extent = std::ranges::upper_bound(extents_, range.begin, {}, [](const Extent& one) { return one.range.end; });
  for (; extent != extents_.end() && extent->range.begin < range.end; ++extent) {
    const ShadowRange own = extent->range;
    visit(*extent, ShadowRange{std::max(range.begin, own.begin) - own.begin, std::min(range.end, own.end) - own.begin});
  }
}

std::uint64_t ShadowCopy::AccessesOf(std::uint64_t address, std::uint64_t size) const {
  std::uint64_t accesses = 0;
  ForEachPart(ShadowRange::Of(address, std::max<std::uint64_t>(size, 1), is_histogram_),
              [&](const Extent& extent, ShadowRange part) { accesses += part.Sum(extent.bytes(), is_histogram_); });
  return accesses;
}

std::span<const std::uint8_t> ShadowCopy::HistogramOf(std::uint64_t address, std::uint64_t size) {
  if (!is_histogram_ || size == 0) return {};
  ShadowRange range = ShadowRange::Of(address, size, is_histogram_);
  range.end = std::min(range.end, range.begin + recorder::kMaxHistogramBytes);
  cells_.assign(range.end - range.begin, 0);
  ForEachPart(range, [&](const Extent& extent, ShadowRange part) {
    std::copy(extent.bytes() + part.begin, extent.bytes() + part.end,
              cells_.data() + (extent.range.begin + part.begin - range.begin));
  });
  return cells_;
}

}  // namespace memprofd::record

#include "server/runtime/recorder/shadow.h"

#include <algorithm>

namespace memprofd::recorder {
namespace {

// The counters of a large block are mostly holes in the file, which reading or clearing them would fill. From twice
// this size on, LLVM's runtime clears them by mapping private memory there.
constexpr std::uint64_t kLargeRangeBytes = 32 << 10;

Address shadow;
// The same part of the file again, from which the runtime's private mappings are replaced.
Address shadow_alias;
bool is_histogram;

void Clear(ShadowRange range) {
  if (is_histogram) {
    __builtin_memset(PointerAt<void>(shadow + range.begin), 0, range.end - range.begin);
    return;
  }
  // Volatile, or the compiler calls `memset` for what is mostly one or two words.
  for (Address at = range.begin; at < range.end; at += 8) *PointerAt<volatile std::uint64_t>(shadow + at) = 0;
}

bool IsLarge(ShadowRange range) { return range.end - range.begin >= kLargeRangeBytes; }

void ClearLargeRange(ShadowRange range) {
  const ShadowRange pages{(range.begin + kPageBytes - 1) & -kPageBytes, range.end & -kPageBytes};
  MapAgain(shadow_alias + pages.begin, pages.end - pages.begin, shadow + pages.begin);
  SystemCall(SYS_madvise, shadow + pages.begin, pages.end - pages.begin, MADV_REMOVE);
  Clear({range.begin, pages.begin});
  Clear({pages.end, range.end});
}

std::uint64_t SumOfLargeRange(ShadowRange range) {
  const auto* const counters = PointerAt<const std::uint8_t>(shadow);
  std::array<std::uint8_t, 512> is_present;
  std::uint64_t sum = 0;
  for (Address start = range.begin & -kPageBytes; start < range.end; start += is_present.size() * kPageBytes) {
    const std::uint64_t bytes = std::min(is_present.size() * kPageBytes, range.end - start);
    const bool is_known = SystemCall(SYS_mincore, shadow + start, bytes, is_present.data()) == 0;
    for (std::uint64_t at = 0; at < bytes; at += kPageBytes) {
      if (is_known && (is_present[at / kPageBytes] & 1) == 0) continue;
      const ShadowRange page{std::max(start + at, range.begin), std::min(start + at + kPageBytes, range.end)};
      sum += page.Sum(counters, is_histogram);
    }
  }
  return sum;
}

}  // namespace

bool counts_accesses;

Address StartShadow(Writer* writer, Address place, bool has_histograms) {
  const ShadowPart part = writer != nullptr ? MapShadowPart() : ShadowPart{};
  const Address mapped = part.address == 0 ? 0 : MapAgain(part.address, kShadowBytes, place);
  counts_accesses = mapped != 0;
  if (!counts_accesses) {
    if (writer != nullptr) writer->Send(EventKind::kMissed, {static_cast<std::uint64_t>(Blindness::kNoShadow)});
    return 0;
  }
  is_histogram = has_histograms;
  shadow = mapped;
  shadow_alias = part.address;
  writer->Send(EventKind::kShadow, {part.number}, {}, is_histogram ? kIsHistogram : 0);
  return shadow;
}

void ReplaceInheritedShadow(Writer* writer) {
  if (!counts_accesses) return;
  SystemCall(SYS_munmap, shadow_alias, kShadowBytes);
  if (StartShadow(writer, shadow, is_histogram) != 0) return;
  SystemCall(SYS_mmap, shadow, kShadowBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void ClearAccesses(const volatile void* block, std::uint64_t size) {
  const ShadowRange range = ShadowRange::Of(AddressOf(block), size, is_histogram);
  IsLarge(range) ? ClearLargeRange(range) : Clear(range);
}

void SendFreeWithAccesses(Writer& writer, const volatile void* block, std::uint64_t size, std::uint8_t flags) {
  const ShadowRange range = ShadowRange::Of(AddressOf(block), size, is_histogram);
  const std::uint64_t accesses =
      IsLarge(range) ? SumOfLargeRange(range) : range.Sum(PointerAt<const std::uint8_t>(shadow), is_histogram);
  const std::uint64_t cells = is_histogram ? std::min<std::uint64_t>(range.end - range.begin, kMaxHistogramBytes) : 0;
  std::uint64_t* const words = writer.Begin(EventKind::kFree, flags | kCountsAccesses, 4 + (cells + 7) / 8);
  words[0] = AddressOf(block);
  words[1] = accesses;
  if (cells > 0) __builtin_memcpy(words + 2, PointerAt<const void>(shadow + range.begin), cells);
  writer.Publish();
  // `record` charges what is left in a child's counters to the blocks that it inherited.
  ClearAccesses(block, size);
}

}  // namespace memprofd::recorder

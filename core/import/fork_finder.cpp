#include "core/import/fork_finder.h"

#include <algorithm>
#include <vector>

namespace memprofd {
namespace {

// Without address randomisation, Linux puts libraries in the top 256 MiB of the address space, or with an unlimited
// stack near a third or a sixth of it. A static program without PIE has nothing to go by.
bool IsRandomised(const std::vector<RawSegment>& segments) {
  const auto is_high = [](const RawSegment& segment) { return segment.start >> 32 != 0; };
  const auto is_at_fixed_place = [](const RawSegment& segment) {
    const std::uint64_t region = segment.start >> 28 & 0xfff;
    return region == 0xfff || region == 0xaaa || region == 0x555;
  };
  return std::ranges::any_of(segments, is_high) && std::ranges::none_of(segments, is_at_fixed_place);
}

// Numbers of which relatives share at least one, and separate runs hardly ever any.
std::vector<std::uint64_t> FamilyTraits(const RawProfile& raw) {
  // The program and its first library. A child may load more.
  const std::vector<RawSegment>& segments = raw.dumps().front();
  const std::uint64_t layout =
      Mix(Mix(HashSeed(), segments[0].start), segments[std::min<std::size_t>(1, segments.size() - 1)].start);
  if (IsRandomised(segments)) return {layout};

  // Separate runs lie at the same addresses too, but do not make the same allocations in the same millisecond.
  std::vector<std::uint64_t> traits;
  for (const RawContext& context : raw.contexts()) {
    if (raw.Get(context, Field::kAllocTimestamp) == 0) continue;  // Before the runtime had a clock.
    std::uint64_t trait = layout;
    for (std::size_t i = 0; i < context.depth(); ++i) trait = Mix(trait, context.AddressAt(i));
    for (const Field field : {Field::kAllocTimestamp, Field::kAllocCount, Field::kTotalSize}) {
      trait = Mix(trait, raw.Get(context, field));
    }
    traits.push_back(trait);
  }
  return traits;
}

}  // namespace

void ForkFinder::Add(const RawProfile& raw) {
  const std::vector<std::uint64_t> traits = FamilyTraits(raw);
  if (std::ranges::any_of(traits, [this](std::uint64_t trait) { return traits_.contains(trait); })) ++relatives_;
  traits_.insert(traits.begin(), traits.end());
}

}  // namespace memprofd

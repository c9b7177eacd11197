#include <algorithm>
#include <array>
#include <string_view>

#include "core/findings/detectors.h"
#include "core/model/held.h"

namespace memprofd {
namespace {

// Parts of the names of the functions that move a full container, in libstdc++, libc++, LLVM and Rust. Those
// behind `resize` and the insertion of ranges are left out, since they as often give a fresh one its final size.
constexpr std::array<std::string_view, 10> kGrowthNames = {
    "::_M_realloc_", "::_M_insert_aux", "::_M_mutate",     "::_M_rehash", "_back_slow_path",
    "::__grow_by",   "::__do_rehash",   "::mallocForGrow", "::grow_pod",  "::finish_grow"};
// Of those between them and the allocator. Any other frame there is an element's own allocation.
constexpr std::array<std::string_view, 5> kPlumbingNames = {"alloc", "::_M_create", "::__split_buffer", "operator_new",
                                                            "operator new"};

constexpr std::uint64_t kMinGrowthSteps = 3;

bool ContainsAny(std::string_view name, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

// Each step frees the one before, so at most half of the blocks live long.
bool FreesEarlySteps(const SizesAndLifetimes& blocks) {
  return blocks.max_lifetime <= 1 || blocks.total_lifetime <= blocks.count * blocks.max_lifetime / 2;
}

}  // namespace

bool CanSeeGrowth(const Question& question) {
  const Schema& schema = question.profile.schema();
  return schema.Has(Field::kAllocCount) && (question.names != nullptr || CanBoundHeld(schema));
}

bool GrowthTest::operator()(ContextIndex context) {
  const Profile& profile = question_.profile;
  // A recording has counted the calls of `realloc` that enlarged a block.
  if (const HeapCounters* counters = profile.Contexts().CountersOf(context)) {
    std::uint64_t count = 0;
    std::uint64_t growth_count = 0;
    for (const Observation& seen : profile.Contexts().ObservationsOf(context)) {
      count += seen.alloc_count;
      growth_count += counters++->growth_count;
    }
    if (growth_count > 0 || CallsRealloc(context)) return growth_count >= std::max(kMinGrowthSteps, count / 2);
  }
  const bool has_extremes = CanBoundHeld(profile.schema());
  bool has_steps = false;
  for (const std::uint64_t offset : profile.Contexts().InfoOffsetsOf(context)) {
    const SizesAndLifetimes blocks = profile.reader().ReadSizesAndLifetimes(offset);
    if (has_extremes && !FreesEarlySteps(blocks)) continue;
    if (has_extremes && IsDoubling(blocks)) return true;
    has_steps |= blocks.count >= kMinGrowthSteps && (!has_extremes || blocks.max_size > 2 * blocks.min_size);
  }
  return has_steps && question_.names != nullptr && IsInGrowthFunction(context);
}

bool GrowthTest::CallsRealloc(ContextIndex context) const {
  const Frame& leaf = question_.profile.Frames().frames()[question_.profile.Contexts().LeafOf(context)];
  return question_.names != nullptr && question_.names->AllocatorOf(leaf) == Allocator::kRealloc;
}

bool GrowthTest::IsInGrowthFunction(ContextIndex context) {
  const Profile& profile = question_.profile;
  if (CallsRealloc(context)) return true;
  for (const FrameIndex frame : cursor_.Read(profile.Contexts().PositionOf(context))) {
    const FunctionSymbol* symbol = question_.names->SymbolOf(profile.Functions().Of(frame));
    if (symbol == nullptr) return false;
    if (ContainsAny(symbol->short_name, kGrowthNames)) return true;
    if (!ContainsAny(symbol->short_name, kPlumbingNames)) return false;
  }
  return false;
}

}  // namespace memprofd

#include "server/record/process_blocks.h"

#include <algorithm>

namespace memprofd::record {
namespace {

// As LLVM defines them: accesses for each 100 bytes, and those for each second of a life of at least 1 ms.
struct Densities {
  Densities(std::uint64_t accesses, std::uint64_t size, std::uint64_t lifetime_ns)
      : of_size(accesses == 0 ? 0 : accesses * 100 / std::max<std::uint64_t>(size, 1)),
        of_lifetime(lifetime_ns < 2'000'000 ? of_size * 1000 : of_size * 1000 / (lifetime_ns / 1'000'000)) {}

  std::uint64_t of_size;
  std::uint64_t of_lifetime;
};

// For a number below 2^63, which takes one instruction and no branch.
double SmallToDouble(std::uint64_t number) { return static_cast<double>(static_cast<std::int64_t>(number)); }

void AddHistogram(AccessHistogram& sum, std::span<const std::uint8_t> cells, std::uint64_t size) {
  constexpr std::uint64_t kCellBytes = 8;
  const std::uint64_t count = (size + kCellBytes - 1) / kCellBytes;
  cells = cells.first(std::min<std::uint64_t>({cells.size(), count, kMaxHistogramCells}));
  sum.is_truncated |= count > kMaxHistogramCells;
  sum.cells.resize(std::max(sum.cells.size(), cells.size()));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    sum.cells[i] += cells[i];
    if (cells[i] == UINT8_MAX) sum.saturated.insert(i);
  }
}

}  // namespace

std::uint32_t ProcessBlocks::SeriesOf(std::uint32_t context) {
  if (const auto known = series_.find(context); known != series_.end()) return known->second;
  const std::uint32_t series = history_.AddSeries(heap_, context, 0);
  return series_[context] = series;
}

void ProcessBlocks::Inherit(ProcessBlocks& parent, std::uint64_t time_ns) {
  for (const Heap::Series& series : parent.heap_.series) {
    if (series.live_size > 0) series_[series.context] = history_.AddSeries(heap_, series.context, series.live_size);
  }
  parent.children_.push_back(this);
  parent_ = &parent;
  fork_ns_ = time_ns;
}

Block ProcessBlocks::Adopted(const ProcessBlocks& from, Block block) {
  block.series = SeriesOf(from.heap_.series[block.series].context);
  block.packed |= Block::kInherited;
  return block;
}

bool ProcessBlocks::TakeInherited(std::uint64_t address, Block& block) {
  for (const ProcessBlocks* child = this; child->parent_ != nullptr; child = child->parent_) {
    if (child->freed_inherited_.contains(address)) break;
    const Block* const found = child->parent_->blocks_.Find(address);
    if (found == nullptr || found->start_ns > child->fork_ns_) continue;
    block = Adopted(*child->parent_, *found);
    freed_inherited_.insert(address);
    return true;
  }
  return false;
}

[[gnu::always_inline]] inline void ProcessBlocks::Count(std::uint64_t address, const Block& block, const BlockEnd& end,
                                                        bool is_live) {
  BlockStatistics& statistics = StatisticsOf(block);
  const std::uint64_t size = block.size();
  const std::uint64_t lifetime_ns = end.time_ns - std::min<std::uint64_t>(block.start_ns, end.time_ns);
  const bool has_earlier = statistics.count++ > 0;
  statistics.size.Add(size);
  statistics.lifetime_ns.Add(lifetime_ns);
  statistics.byte_nanoseconds += SmallToDouble(size) * SmallToDouble(lifetime_ns);
  statistics.temporary_count += !is_live && lifetime_ns < kTemporaryLifetimeNs ? 1 : 0;
  statistics.migrated_count += block.cpu() != end.cpu ? 1 : 0;
  statistics.overlap_count += block.start_ns < statistics.last_end_ns ? 1 : 0;
  statistics.same_start_cpu_count += has_earlier && block.cpu() == statistics.last_start_cpu ? 1 : 0;
  statistics.same_end_cpu_count += has_earlier && end.cpu == statistics.last_end_cpu ? 1 : 0;
  statistics.last_start_ns = block.start_ns;
  statistics.last_end_ns = end.time_ns;
  statistics.last_start_cpu = block.cpu();
  statistics.last_end_cpu = end.cpu;
  if (is_live) statistics.live_size += size, ++statistics.live_count;
  if (block.is_counted()) CountAccesses(address, block, end, lifetime_ns);
}

void ProcessBlocks::CountAccesses(std::uint64_t address, Block block, const BlockEnd& end, std::uint64_t lifetime_ns) {
  BlockStatistics& statistics = StatisticsOf(block);
  const std::uint64_t size = block.size();
  std::uint64_t accesses = end.accesses;
  if (const auto other = other_accesses_.empty() ? other_accesses_.end() : other_accesses_.find(address);
      other != other_accesses_.end()) {
    accesses += other->second;
    other_accesses_.erase(other);
  }
  const Densities densities(accesses, size, lifetime_ns);
  ++statistics.counted_count;
  statistics.accesses.Add(accesses);
  statistics.density.Add(densities.of_size);
  statistics.lifetime_density.Add(densities.of_lifetime);
  if (!end.histogram.empty()) AddHistogram(statistics.histogram, end.histogram, size);
}

[[gnu::always_inline]] inline void ProcessBlocks::Release(std::uint64_t address, const Block& block,
                                                          const BlockEnd& end) {
  history_.Change(heap_, block.series, -std::min(block.size(), heap_.series[block.series].live_size));
  if (!children_.empty()) GiveToChildren(address, block, nullptr);
  block.is_inherited() ? AddInheritedAccesses(address, block, end) : Count(address, block, end, /*is_live=*/false);
}

// Whether another thread has just had such an event. The thread in `wanted` is the one that asks.
bool ProcessBlocks::CancelEarlyEvent(const EarlyEvent& wanted) {
  constexpr std::uint64_t kMaxDisorderNs = 1'000'000;
  constexpr std::size_t kMaxEarlyEvents = 64;
  if (early_events_.size() > kMaxEarlyEvents) early_events_.erase(early_events_.begin());
  std::erase_if(early_events_, [&](const EarlyEvent& one) { return one.time_ns + kMaxDisorderNs < wanted.time_ns; });
  const auto found = std::ranges::find_if(early_events_, [&](const EarlyEvent& one) {
    return one.address == wanted.address && one.is_free == wanted.is_free && one.thread != wanted.thread;
  });
  if (found == early_events_.end()) return false;
  early_events_.erase(found);
  return true;
}

bool ProcessBlocks::CancelEarlyFree(std::uint64_t address, Block block, std::uint32_t thread) {
  if (!CancelEarlyEvent({address, block.start_ns, thread, /*is_free=*/true})) return false;
  Count(address, block, {block.start_ns, block.cpu()}, /*is_live=*/false);
  return true;
}

[[gnu::always_inline]] inline bool ProcessBlocks::Take(std::uint64_t address, const BlockEnd& end, Block& block) {
  if (!early_events_.empty() && CancelEarlyEvent({address, end.time_ns, end.thread, /*is_free=*/false})) return false;
  if (blocks_.Take(address, block) || TakeInherited(address, block)) [[likely]] {
    return true;
  }
  early_events_.push_back({address, end.time_ns, end.thread, /*is_free=*/true});
  return false;
}

std::uint64_t ProcessBlocks::Free(std::uint64_t address, const BlockEnd& end) {
  Block block;
  if (!Take(address, end, block)) return kUnknownSize;
  Release(address, block, end);
  return block.size();
}

// The block's free is still to come, or was not seen, as with `__libc_free`.
void ProcessBlocks::Replace(std::uint64_t address, Block block, const BlockEnd& end) {
  Release(address, block, end);
  early_events_.push_back({address, end.time_ns, end.thread, /*is_free=*/false});
}

void ProcessBlocks::CountGrowth(std::uint32_t series, std::uint64_t old_size) {
  BlockStatistics& statistics = capture_.contexts[heap_.series[series].context].blocks;
  ++statistics.growth_count;
  statistics.growth_size += old_size;
}

std::optional<ProcessBlocks::Detached> ProcessBlocks::Detach(std::uint64_t address, const BlockEnd& end) {
  Block block;
  if (!Take(address, end, block)) return std::nullopt;
  return Detached{address, block, end.accesses, {end.histogram.begin(), end.histogram.end()}};
}

void ProcessBlocks::Reattach(const Detached& detached) {
  *blocks_.Insert(detached.address).first = detached.block;
  if (detached.accesses > 0) other_accesses_[detached.address] += detached.accesses;
}

void ProcessBlocks::Free(const Detached& detached, std::uint64_t time_ns, std::uint16_t cpu) {
  Release(detached.address, detached.block, {time_ns, cpu, 0, detached.accesses, detached.histogram});
}

// All but the `owner` get a copy that only reminds them of the block.
void ProcessBlocks::GiveToChildren(std::uint64_t address, const Block& block, ProcessBlocks* owner) {
  for (ProcessBlocks* child : children_) {
    if (block.start_ns > child->fork_ns_ || child->freed_inherited_.contains(address)) continue;
    Block copy = child->Adopted(*this, block);
    if (child == owner) copy.packed &= ~Block::kInherited;
    if (const auto [stored, is_new] = child->blocks_.Insert(address); is_new) *stored = copy;
  }
}

void ProcessBlocks::AddInheritedAccesses(std::uint64_t address, const Block& block, const BlockEnd& end) {
  if (end.accesses == 0 || !block.is_counted()) return;
  BlockStatistics& statistics = StatisticsOf(block);
  if (!end.histogram.empty()) AddHistogram(statistics.histogram, end.histogram, block.size());
  for (ProcessBlocks* ancestor = parent_; ancestor != nullptr; ancestor = ancestor->parent_) {
    const Block* const own = ancestor->blocks_.Find(address);
    if (own == nullptr || own->is_inherited() || own->start_ns != block.start_ns) continue;
    ancestor->other_accesses_[address] += end.accesses;
    return;
  }
  // Its owner has counted it already, or is a sibling.
  const Densities densities(end.accesses, block.size(), end.time_ns - block.start_ns);
  statistics.accesses += {end.accesses, UINT64_MAX, end.accesses};
  statistics.density += {densities.of_size, UINT64_MAX, densities.of_size};
  statistics.lifetime_density += {densities.of_lifetime, UINT64_MAX, densities.of_lifetime};
}

void ProcessBlocks::End(std::uint64_t time_ns, ShadowCopy shadow) {
  const auto end_of = [&](std::uint64_t address, const Block& block) {
    if (!block.is_counted()) return BlockEnd{time_ns, block.cpu()};
    return BlockEnd{time_ns, block.cpu(), 0, shadow.AccessesOf(address, block.size()),
                    shadow.HistogramOf(address, block.size())};
  };
  // The blocks that are still its ancestors', unless one of its own has taken the place.
  for (const ProcessBlocks* child = this; child->parent_ != nullptr && !shadow.is_empty(); child = child->parent_) {
    child->parent_->blocks_.ForEach([&](std::uint64_t address, const Block& block) {
      if (block.start_ns > child->fork_ns_ || shadow.AccessesOf(address, block.size()) == 0) return;
      if (blocks_.Find(address) != nullptr || freed_inherited_.contains(address)) return;
      AddInheritedAccesses(address, Adopted(*child->parent_, block), end_of(address, block));
    });
  }
  blocks_.ForEach([&](std::uint64_t address, const Block& block) {
    const BlockEnd end = end_of(address, block);
    const auto owner = std::ranges::find_if(children_, [&](const ProcessBlocks* child) {
      return !block.is_inherited() && block.start_ns <= child->fork_ns_ && !child->freed_inherited_.contains(address);
    });
    GiveToChildren(address, block, owner != children_.end() ? *owner : nullptr);
    if (block.is_inherited()) return AddInheritedAccesses(address, block, end);
    if (owner == children_.end()) return Count(address, block, end, /*is_live=*/true);
    if (!block.is_counted()) return;
    const auto other = other_accesses_.find(address);
    (*owner)->other_accesses_[address] += end.accesses + (other != other_accesses_.end() ? other->second : 0);
    if (!end.histogram.empty()) AddHistogram(StatisticsOf(block).histogram, end.histogram, block.size());
  });

  if (parent_ != nullptr) std::erase(parent_->children_, this);
  for (ProcessBlocks* child : children_) {
    child->parent_ = parent_;
    child->fork_ns_ = fork_ns_;
    child->freed_inherited_.insert(freed_inherited_.begin(), freed_inherited_.end());
    if (parent_ != nullptr) parent_->children_.push_back(child);
  }
  history_.Close(heap_);
}

}  // namespace memprofd::record

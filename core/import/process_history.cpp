#include "core/import/process_history.h"

#include <algorithm>
#include <utility>

#include "core/write/byte_writer.h"

namespace memprofd {
namespace {

std::uint64_t Excess(std::uint64_t value, std::uint64_t other) { return value - std::min(value, other); }

// For accesses to blocks that are counted already.
void AddAccessDensity(MemInfo& info, std::uint64_t density) {
  using enum Field;
  const std::uint64_t mean_lifetime = info[kTotalLifetime] / std::max<std::uint64_t>(info[kAllocCount], 1);
  info[kTotalAccessDensity] += density;
  info[kTotalLifetimeAccessDensity] += density * 1000 / std::max<std::uint64_t>(mean_lifetime, 1);
}

// What a child allocated through an inherited stack in `span` milliseconds.
MemInfo AddedSinceFork(const MemInfo& last, const MemInfo& inherited, std::uint64_t span) {
  using enum Field;
  MemInfo added = last;
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    const auto field = static_cast<Field>(i + 1);
    if (kFieldTraits[i].fold == Fold::kSum) added[field] = Excess(last[field], inherited[field]);
  }
  // The rest is the inherited blocks growing older.
  added[kTotalLifetime] = std::min(added[kTotalLifetime], added[kAllocCount] * span);
  const std::uint64_t count = std::max<std::uint64_t>(added[kAllocCount], 1);
  added[kMinLifetime] = std::min(added[kMinLifetime], added[kTotalLifetime] / count);
  return added;
}

// The inherited blocks at the child's end, without its accesses to them.
MemInfo AgedInChild(const MemInfo& last, const MemInfo& inherited, const MemInfo& added) {
  using enum Field;
  MemInfo aged = inherited;
  aged[kTotalLifetime] = last[kTotalLifetime] - added[kTotalLifetime];
  aged[kMaxLifetime] = last[kMaxLifetime];
  aged[kDeallocTimestamp] = last[kDeallocTimestamp];
  if (added[kAllocCount] == 0 && last[kTotalAccessDensity] != 0) {
    const double share =
        static_cast<double>(inherited[kTotalAccessDensity]) / static_cast<double>(last[kTotalAccessDensity]);
    aged[kTotalLifetimeAccessDensity] =
        static_cast<std::uint64_t>(static_cast<double>(last[kTotalLifetimeAccessDensity]) * share);
  }
  return aged;
}

}  // namespace

void ProcessHistory::Stack::AddView(const MemInfo& view) {
  using enum Field;
  const auto age = [](const MemInfo& info) { return std::pair(info[kTotalLifetime], info[kAllocCount]); };
  const bool is_older = age(view) >= age(own);
  const MemInfo other = is_older ? own : view;
  if (is_older) own = view;
  if (other[kAllocCount] == 0) return;
  for (const Field field : {kAllocCount, kTotalSize, kMaxSize, kTotalAccessCount, kMaxAccessCount}) {
    own[field] = std::max(own[field], other[field]);
  }
  for (const Field field : {kMinSize, kMinLifetime}) own[field] = std::min(own[field], other[field]);
  AddAccessDensity(own, Excess(other[kTotalAccessDensity], own[kTotalAccessDensity]));
}

MemInfo ProcessHistory::Stack::Total() const {
  using enum Field;
  MemInfo total = own;
  total[kTotalAccessCount] += borrowed_accesses;
  if (borrowed_accesses != 0) {
    total[kMaxAccessCount] = std::min(total[kMaxAccessCount] + borrowed_accesses, total[kTotalAccessCount]);
  }
  AddAccessDensity(total, borrowed_density);
  if (children) {
    total.Merge(*children);
    total[kDeallocTimestamp] = std::max(total[kDeallocTimestamp], (*children)[kDeallocTimestamp]);
  }
  return total;
}

ProcessHistory::Stack& ProcessHistory::StackOf(std::string_view addresses) {
  if (const auto found = by_addresses_.find(addresses); found != by_addresses_.end()) return *found->second;
  Stack& stack = stacks_.emplace_back(Stack{std::string(addresses)});
  by_addresses_[stack.addresses] = &stack;
  return stack;
}

// Libraries are never unloaded, so the longest list has them all.
void ProcessHistory::TakeLayout(const RawProfile& view) {
  version_ = view.version();
  schema_ = view.schema();
  if (view.dumps().back().size() > segments_.size()) segments_ = view.dumps().back();
}

void ProcessHistory::AddView(const RawProfile& view) {
  TakeLayout(view);
  for (const RawContext& context : view.contexts()) {
    StackOf(context.address_bytes).AddView(UnpackCounters(schema_, context.counters));
  }
}

void ProcessHistory::HandOver(const RawProfile& inherited, ProcessHistory& parent) {
  using enum Field;
  AddView(inherited);
  parent.TakeLayout(inherited);
  std::uint64_t forked_at = 0;
  std::uint64_t ended_at = 0;
  for (const RawContext& context : inherited.contexts()) {
    forked_at = std::max(forked_at, inherited.Get(context, kDeallocTimestamp));
  }
  for (const Stack& stack : stacks_) ended_at = std::max(ended_at, stack.Total()[kDeallocTimestamp]);

  for (const RawContext& context : inherited.contexts()) {
    Stack& stack = StackOf(context.address_bytes);
    stack.is_handed_over = true;
    const MemInfo last = stack.Total();
    const MemInfo at_fork = UnpackCounters(schema_, context.counters);
    const MemInfo added = AddedSinceFork(last, at_fork, Excess(ended_at, forked_at));
    Stack& in_parent = parent.StackOf(context.address_bytes);
    in_parent.AddView(AgedInChild(last, at_fork, added));
    if (added[kAllocCount] == 0) {
      in_parent.borrowed_accesses += added[kTotalAccessCount];
      in_parent.borrowed_density += added[kTotalAccessDensity];
    } else if (in_parent.children) {
      in_parent.children->Merge(added);
    } else {
      in_parent.children = added;
    }
  }
}

std::string ProcessHistory::ToRawDump(std::uint64_t first_id) const {
  if (version_ == 0) return {};
  std::vector<const Stack*> kept;
  for (const Stack& stack : stacks_) {
    if (!stack.is_handed_over) kept.push_back(&stack);
  }
  ByteWriter out;
  out.WriteU64(kRawMagic);
  out.WriteU64(version_);
  const ByteWriter::Slot size = out.WriteSlot();
  const ByteWriter::Slot segments = out.WriteSlot();
  const ByteWriter::Slot counters = out.WriteSlot();
  const ByteWriter::Slot stacks = out.WriteSlot();

  out.PointHere(segments);
  out.WriteU64(segments_.size());
  for (const RawSegment& segment : segments_) {
    out.WriteU64(segment.start);
    out.WriteU64(segment.end);
    out.WriteU64(segment.load_bias.value_or(0));
    if (segment.load_bias) out.WriteU64(segment.build_id.size());
    out.WriteBytes(segment.build_id + std::string(kRawBuildIdBytes - segment.build_id.size(), '\0'));
  }

  out.PointHere(counters);
  out.WriteU64(kept.size());
  std::string packed;
  for (std::size_t id = 0; id < kept.size(); ++id) {
    MemInfo total = kept[id]->Total();
    total[Field::kAccessHistogramSize] = 0;
    PackCounters(schema_, total, packed);
    out.WriteU64(first_id + id);
    out.WriteBytes(packed);
  }
  out.Pad();

  out.PointHere(stacks);
  out.WriteU64(kept.size());
  for (std::size_t id = 0; id < kept.size(); ++id) {
    out.WriteU64(first_id + id);
    out.WriteU64(kept[id]->addresses.size() / sizeof(std::uint64_t));
    out.WriteBytes(kept[id]->addresses);
  }
  out.PointHere(size);
  return std::move(out).Finish();
}

}  // namespace memprofd

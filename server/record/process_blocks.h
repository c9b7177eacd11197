#pragma once

// The blocks of one process, from their allocation to their statistics.
//
// A forked child starts with its parent's blocks. They are part of its heap, and its accesses add to theirs, but each
// counts once. They are not copied at the fork: the child looks them up in its ancestors, which hand it a copy only
// of a block that they free. When a parent ends, as in `daemon`, a child takes its blocks over, and they live on.
//
// Two threads' events about one address may come in the wrong order, since a thread may read the clock a little early.
// The first then finds no block to free, or finds its address taken. It is remembered for a millisecond, and the
// second one cancels it.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "server/record/block_table.h"
#include "server/record/heap_history.h"
#include "server/record/shadow_copy.h"

namespace memprofd::record {

// How a block ended.
struct BlockEnd {
  std::uint64_t time_ns;
  std::uint16_t cpu = 0;
  std::uint32_t thread = 0;
  std::uint64_t accesses = 0;
  std::span<const std::uint8_t> histogram;
};

class ProcessBlocks {
 public:
  ProcessBlocks(Capture& capture, HeapHistory& history) : capture_(capture), history_(history) {}
  ProcessBlocks(const ProcessBlocks&) = delete;
  ProcessBlocks& operator=(const ProcessBlocks&) = delete;

  Heap& heap() { return heap_; }
  bool has_allocated() const { return has_allocated_; }
  std::uint32_t SeriesOf(std::uint32_t context);

  void Inherit(ProcessBlocks& parent, std::uint64_t time_ns);

  // The heap grows only with `AddToHeap`. False if the block has been freed already.
  [[gnu::always_inline]] bool Insert(std::uint64_t address, Block block, std::uint32_t thread) {
    has_allocated_ = true;
    if (!early_events_.empty() && CancelEarlyFree(address, block, thread)) [[unlikely]] {
      return false;
    }
    const auto [stored, is_new] = blocks_.Insert(address);
    if (!is_new) [[unlikely]] {
      Replace(address, *stored, {.time_ns = block.start_ns, .thread = thread});
    }
    stored->packed = block.packed;
    stored->start_ns = block.start_ns;
    stored->series = block.series;
    return true;
  }
  void AddToHeap(Block block) {
    history_.Change(heap_, block.series, block.size());
    history_.NoteSize(heap_, block.start_ns);
  }
  // Gives the block's size, or kUnknownSize for one from before the recording.
  static constexpr std::uint64_t kUnknownSize = UINT64_MAX;
  std::uint64_t Free(std::uint64_t address, const BlockEnd& end);
  // For a `realloc` of a block of `old_size` that gave a larger one in this series.
  void CountGrowth(std::uint32_t series, std::uint64_t old_size);

  // Between the two halves of a `realloc` the block's address may be given out again, but its bytes are still live.
  struct Detached {
    std::uint64_t address;
    Block block;
    std::uint64_t accesses;
    std::vector<std::uint8_t> histogram;
  };
  std::optional<Detached> Detach(std::uint64_t address, const BlockEnd& end);
  void Reattach(const Detached& detached);
  void Free(const Detached& detached, std::uint64_t time_ns, std::uint16_t cpu);

  // For when the process has ended. What it still had is live, or goes to a child.
  void End(std::uint64_t time_ns, ShadowCopy shadow);

 private:
  struct EarlyEvent {
    std::uint64_t address;
    std::uint64_t time_ns;
    std::uint32_t thread;
    bool is_free;
  };

  BlockStatistics& StatisticsOf(const Block& block) {
    return capture_.contexts[heap_.series[block.series].context].blocks;
  }
  // With a series of this process.
  Block Adopted(const ProcessBlocks& from, Block block);
  bool Take(std::uint64_t address, const BlockEnd& end, Block& block);
  bool CancelEarlyEvent(const EarlyEvent& wanted);
  bool CancelEarlyFree(std::uint64_t address, Block block, std::uint32_t thread);
  bool TakeInherited(std::uint64_t address, Block& block);
  void Release(std::uint64_t address, const Block& block, const BlockEnd& end);
  void Replace(std::uint64_t address, Block block, const BlockEnd& end);
  void GiveToChildren(std::uint64_t address, const Block& block, ProcessBlocks* owner);
  void AddInheritedAccesses(std::uint64_t address, const Block& block, const BlockEnd& end);
  void Count(std::uint64_t address, const Block& block, const BlockEnd& end, bool is_live);
  void CountAccesses(std::uint64_t address, Block block, const BlockEnd& end, std::uint64_t lifetime_ns);

  Capture& capture_;
  HeapHistory& history_;
  Heap heap_;
  BlockTable blocks_;
  HashMap<std::uint32_t, std::uint32_t> series_;  // By context.
  // By address: the accesses to a live block that are not in this process's counters.
  HashMap<std::uint64_t, std::uint64_t> other_accesses_;
  ProcessBlocks* parent_ = nullptr;         // The nearest ancestor that has not ended.
  std::uint64_t fork_ns_ = 0;               // It has that one's blocks from before this.
  HashSet<std::uint64_t> freed_inherited_;  // The addresses of those that it has freed.
  std::vector<ProcessBlocks*> children_;
  std::vector<EarlyEvent> early_events_;
  bool has_allocated_ = false;
};

}  // namespace memprofd::record

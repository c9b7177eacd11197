#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/format/hash_table.h"
#include "core/format/hashed_stacks.h"
#include "core/format/layout.h"
#include "core/format/radix_stacks.h"
#include "core/format/recording_section.h"
#include "core/model/alloc_type.h"
#include "core/model/held.h"
#include "core/model/mem_info.h"

namespace memprofd {

// Where a record's bytes are.
struct RecordRef {
  Guid guid{};
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

struct AllocEntry {
  StackRef stack{};
  std::uint64_t info_offset = 0;  // A whole entry's statistics lie here.
};

struct CallEntry {
  StackRef stack{};
  std::uint64_t callees_offset = 0;  // 0 before V4.
};

// A record with its stacks and statistics still in the file.
struct RecordEntries {
  std::vector<AllocEntry> allocs;
  std::vector<CallEntry> calls;
};

// Reads indexed MemProf V0 to V4 lazily. It keeps no state, is safe from any thread, and stays within the bytes
// even while they change. Damage is kCorrupt, with the offset.
class IndexedReader {
 public:
  // Reads the headers alone, and checks the sum of a recording section. The bytes have to outlive the reader.
  explicit IndexedReader(std::string_view file);

  std::string_view file() const { return file_; }
  const Layout& layout() const { return layout_; }
  const Schema& schema() const { return layout_.schema; }
  const RecordingSection& recording() const { return recording_; }
  bool has_radix_stacks() const { return layout_.version >= 3; }
  // Only the one that the version has may be used.
  const RadixStacks& radix_stacks() const { return radix_; }
  const HashedStacks& hashed_stacks() const { return hashed_; }

  std::optional<RecordRef> FindRecord(Guid guid) const;
  // In file order.
  std::vector<RecordRef> ListRecords() const;

  // Calls `visit(AllocEntry)` in stored order, and returns the rest of the record, which holds its call sites.
  template <typename Visit>
  ByteCursor ForEachAlloc(const RecordRef& record, Visit visit) const {
    ByteCursor in = BytesOf(record);
    const std::uint64_t info_bytes = schema().entry_bytes();
    for (std::uint64_t left = ReadAllocCount(in); left > 0; --left) {
      const AllocEntry entry{ReadStackRef(in), in.offset()};
      in.Skip(info_bytes);
      visit(entry);
    }
    return in;
  }

  // Takes what `ForEachAlloc` returned, and checks that the record ends with its last call site.
  template <typename Visit>
  void ForEachCall(ByteCursor in, Visit visit) const {
    for (std::uint64_t left = ReadCallCount(in); left > 0; --left) {
      CallEntry entry{ReadStackRef(in)};
      if (layout_.version >= 4) {
        entry.callees_offset = in.offset();
        in.Skip(in.ReadCount(sizeof(Guid), "callees") * sizeof(Guid));
      }
      visit(entry);
    }
    if (in.left() != 0) FailCorrupt("record", in.offset(), "{} bytes follow its last call site", in.left());
  }

  RecordEntries ReadEntries(const RecordRef& record) const;

  // 0 for a field that the schema lacks. The offset is that of an AllocEntry.
  std::uint64_t ReadField(std::uint64_t info_offset, Field field) const {
    return schema().Read(file_.data() + info_offset, field);
  }
  SizesAndLifetimes ReadSizesAndLifetimes(std::uint64_t info_offset) const {
    return SizesAndLifetimes::From([&](Field field) { return ReadField(info_offset, field); });
  }
  // Without a density where a recording could not count the accesses, so that such an entry is never cold.
  Temperature ReadTemperature(std::uint64_t info_offset, const HeapCounters* counters) const {
    Temperature mean =
        Temperature::Of(ReadField(info_offset, Field::kAllocCount), ReadField(info_offset, Field::kTotalLifetime),
                        ReadField(info_offset, Field::kTotalLifetimeAccessDensity));
    if (counters != nullptr && counters->Has(HeapCounters::kAccessesUnknown)) mean.access_density = NAN;
    return mean;
  }
  // The stale histogram address is left out.
  MemInfo ReadInfo(std::uint64_t info_offset) const;
  std::vector<Guid> ReadCallees(const CallEntry& entry) const;

  // Every position is below this.
  std::uint64_t position_limit() const { return has_radix_stacks() ? radix_.word_count() : file_.size(); }
  StackPosition Locate(StackRef stack) const {
    const auto bits = static_cast<std::uint64_t>(stack);
    if (!has_radix_stacks()) return StackPosition{hashed_.Locate(stack)};
    if (bits >= radix_.word_count()) radix_.Depth(bits);  // Reports the damage.
    return StackPosition{bits};
  }

 private:
  ByteCursor BytesOf(const RecordRef& record) const {
    return layout_.records.payload.Between(record.offset, record.offset + record.length, "record");
  }
  std::uint64_t least_stack_bytes() const { return has_radix_stacks() ? 4 : 8; }
  std::uint64_t ReadAllocCount(ByteCursor& in) const {
    return in.ReadCount(least_stack_bytes() + schema().entry_bytes(), "allocation sites");
  }
  std::uint64_t ReadCallCount(ByteCursor& in) const { return in.ReadCount(least_stack_bytes(), "call sites"); }

  StackRef ReadStackRef(ByteCursor& in) const {
    if (has_radix_stacks()) return StackRef{in.Read<std::uint32_t>()};
    if (layout_.version == 2) return StackRef{in.ReadU64()};
    const StackRef stack{in.offset()};
    in.Skip(in.ReadCount(sizeof(std::uint64_t), "frames") * sizeof(std::uint64_t));
    return stack;
  }

  std::string_view file_;
  Layout layout_;
  HashTable records_;
  RadixStacks radix_;
  HashedStacks hashed_;
  RecordingSection recording_;
};

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/format/data_access.h"
#include "core/format/hash_table.h"
#include "core/write/byte_writer.h"
#include "core/write/draft.h"
#include "core/write/stack_pool.h"

// The parts of an indexed file that WriteIndexed puts together.
namespace memprofd {

// Writes the payload and the bucket array of an on-disk hash table, and returns the offset of the latter. The keys
// are distinct and keep their order within a bucket. `write_data(i)` appends the data of the i-th key to `out`.
std::uint64_t WriteHashTable(ByteWriter& out, std::span<const std::uint64_t> keys, HashTable::KeyLength key_length,
                             const std::function<void(std::size_t)>& write_data);

// No less than what a table of that many items takes besides their data: the item's own words, and up to 8/3 buckets.
constexpr std::uint64_t HashTableOverhead(std::uint64_t items) { return 32 + items * (34 + 22); }

// The frame array and the radix array of V3 and V4.
struct RadixTree {
  std::vector<FrameIndex> frames;  // The pool's frames in the order to write them, most used first.
  std::vector<std::int32_t> words;
  std::vector<std::uint32_t> stack_refs;  // Where in `words` each stack of the pool starts.
};

// Lays out the popular path at each fork without a jump. `frame_ids` are distinct, one for each frame of the pool,
// and break ties, so that the result does not depend on the order in which the pool was filled.
RadixTree BuildRadixTree(const StackPool& pool, std::span<const std::uint64_t> frame_ids);

// One record for each symbol or literal, with the sum of its counts and the union of its locations, and the union
// of what is known to be cold.
DataAccess MergeDataAccess(const DataAccess& first, const DataAccess& second);

void WriteDataAccess(ByteWriter& out, const DataAccess& data);

// Appends the draft's recording section, if it has anything for one, to the indexed profile that was written from it.
// core/format/recording_section.h has the layout.
void AppendRecordingSection(const Draft& draft, std::string& file);

}  // namespace memprofd

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <vector>

#include "core/write/sections.h"

namespace memprofd {

std::uint64_t WriteHashTable(ByteWriter& out, std::span<const std::uint64_t> keys, HashTable::KeyLength key_length,
                             const std::function<void(std::size_t)>& write_data) {
  // LLVM's load factor.
  std::vector<std::uint64_t> bucket_offsets(keys.size() <= 2 ? 1 : std::bit_ceil(keys.size() * 4 / 3 + 1));
  const auto bucket_of = [&](std::size_t item) { return keys[item] & (bucket_offsets.size() - 1); };
  std::vector<std::size_t> items(keys.size());
  std::iota(items.begin(), items.end(), 0);
  std::ranges::sort(items, {}, [&](std::size_t item) { return std::pair(bucket_of(item), item); });

  for (auto next = items.begin(); next != items.end();) {
    const std::uint64_t bucket = bucket_of(*next);
    const auto end = std::find_if(next, items.end(), [&](std::size_t item) { return bucket_of(item) != bucket; });
    if (end - next > std::numeric_limits<std::uint16_t>::max()) {
      Fail(ErrorCode::kTooLarge, "{} keys share one hash bucket, and the format holds 65535; the GUIDs are not hashes",
           end - next);
    }
    bucket_offsets[bucket] = out.offset();
    out.Write(static_cast<std::uint16_t>(end - next));
    for (; next != end; ++next) {
      out.WriteU64(keys[*next]);
      if (key_length == HashTable::KeyLength::kStored) out.WriteU64(sizeof(std::uint64_t));
      const ByteWriter::Slot data_length = out.WriteSlot();
      out.WriteU64(keys[*next]);
      const std::uint64_t start = out.offset();
      write_data(*next);
      out.Fill(data_length, out.offset() - start);
    }
  }

  out.Pad();
  const std::uint64_t table = out.offset();
  out.WriteU64(bucket_offsets.size());
  out.WriteU64(keys.size());
  for (const std::uint64_t offset : bucket_offsets) out.WriteU64(offset);
  return table;
}

}  // namespace memprofd

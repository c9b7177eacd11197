#include "core/format/hash_table.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace memprofd {
namespace {

constexpr std::uint64_t kMinItemBytes = 24;

std::uint16_t ReadBucketSize(ByteCursor& in) {
  const auto count = in.Read<std::uint16_t>();
  if (count == 0) FailCorrupt(in.part(), in.offset() - sizeof count, "a bucket has no items");
  return count;
}

}  // namespace

HashTable::HashTable(const TableParts& parts, KeyLength key_length) : payload_(parts.payload), key_length_(key_length) {
  ByteCursor in = parts.buckets;
  const std::uint64_t start = in.offset();
  bucket_count_ = in.ReadU64();
  item_count_ = in.ReadU64();
  if (!std::has_single_bit(bucket_count_) || bucket_count_ > in.left() / sizeof(std::uint64_t)) {
    FailCorrupt(in.part(), start, "its bucket count {} is not a power of two that fits in {} bytes", bucket_count_,
                in.left());
  }
  if (item_count_ > payload_.left() / kMinItemBytes) {
    FailCorrupt(in.part(), start + sizeof bucket_count_, "{} items do not fit in {} bytes", item_count_,
                payload_.left());
  }
  bucket_offsets_ = in;
}

std::uint64_t HashTable::BucketOffset(std::uint64_t bucket) const {
  return LoadUnaligned<std::uint64_t>(bucket_offsets_.data() + bucket * sizeof(std::uint64_t));
}

[[gnu::always_inline]] inline HashTable::Item HashTable::ReadItem(ByteCursor& in) const {
  const std::uint64_t offset = in.offset();
  const std::uint64_t hash = in.ReadU64();
  const std::uint64_t key_length = key_length_ == KeyLength::kStored ? in.ReadU64() : sizeof hash;
  const std::uint64_t data_length = in.ReadU64();
  const std::uint64_t key = in.ReadU64();
  return {offset, hash, key_length, key, in.Take(data_length, in.part())};
}

void HashTable::FailUnsound(const Item& item) const {
  if (item.hash != item.key) {
    FailCorrupt(payload_.part(), item.offset, "hash {:#x} differs from key {:#x}", item.hash, item.key);
  }
  FailCorrupt(payload_.part(), item.offset, "the key length is {}, not 8", item.key_length);
}

std::optional<ByteCursor> HashTable::Find(std::uint64_t key) const {
  const std::uint64_t offset = BucketOffset(key & (bucket_count_ - 1));
  if (offset == 0) return std::nullopt;
  ByteCursor in = payload_.From(offset, payload_.part());
  std::optional<Item> unsound;
  for (std::uint16_t left = ReadBucketSize(in); left > 0; --left) {
    const Item item = ReadItem(in);
    if (!item.IsSound()) [[unlikely]] {
      if (!unsound) unsound = item;
    } else if (item.key == key) {
      return item.data;
    }
  }
  if (unsound) FailUnsound(*unsound);
  return std::nullopt;
}

void HashTable::PrefetchBucket(std::uint64_t key) const {
  if (item_count_ > 0) PrefetchLine(bucket_offsets_.data() + (key & (bucket_count_ - 1)) * sizeof(std::uint64_t));
}

void HashTable::PrefetchItems(std::uint64_t key) const {
  constexpr std::uint64_t kLineBytes = 64;
  constexpr std::uint64_t kLines = 8;
  if (item_count_ == 0) return;
  const std::uint64_t start = BucketOffset(key & (bucket_count_ - 1)) - payload_.offset();
  if (start >= payload_.left()) return;
  for (std::uint64_t at = start; at < std::min(start + kLines * kLineBytes, payload_.left()); at += kLineBytes) {
    PrefetchLine(payload_.data() + at);
  }
}

void HashTable::ForEach(const std::function<void(std::uint64_t, ByteCursor)>& visit) const {
  ByteCursor in = payload_;
  std::uint64_t found = 0;
  std::vector<std::uint64_t> keys;
  for (std::uint64_t bucket = 0; bucket < bucket_count_; ++bucket) {
    const std::uint64_t offset = BucketOffset(bucket);
    if (offset == 0) continue;
    if (offset != in.offset()) {
      FailCorrupt(in.part(), bucket_offsets_.offset() + bucket * sizeof offset,
                  "bucket {} starts at {}, but the one before it ends at {}", bucket, offset, in.offset());
    }
    keys.resize(ReadBucketSize(in));
    for (std::uint64_t& key : keys) {
      const Item item = ReadItem(in);
      if (!item.IsSound()) FailUnsound(item);
      key = item.key;
      if ((key & (bucket_count_ - 1)) != bucket) {
        FailCorrupt(in.part(), item.offset, "key {:#x} is in the wrong bucket", key);
      }
      visit(key, item.data);
    }
    std::ranges::sort(keys);
    if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
      FailCorrupt(in.part(), offset, "key {:#x} repeats", *twice);
    }
    found += keys.size();
  }
  if (found != item_count_) {
    FailCorrupt(in.part(), bucket_offsets_.offset() - sizeof item_count_, "it claims {} items but holds {}",
                item_count_, found);
  }
}

}  // namespace memprofd

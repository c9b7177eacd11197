#include "core/base/blake3.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace memprofd {
namespace {

using ChainValue = std::array<std::uint32_t, 8>;
using Block = std::array<std::uint32_t, 16>;

constexpr ChainValue kIv = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                            0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kChunkBytes = 1024;
constexpr std::size_t kRounds = 7;
constexpr std::uint32_t kChunkStart = 1;
constexpr std::uint32_t kChunkEnd = 2;
constexpr std::uint32_t kParent = 4;
constexpr std::uint32_t kRoot = 8;

// Which message word each round takes at each place: the permutation, applied ahead of time.
constexpr auto kSchedule = [] {
  constexpr std::array<std::uint8_t, 16> kPermutation = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  std::array<std::array<std::uint8_t, 16>, kRounds> schedule{};
  for (std::uint8_t i = 0; i < 16; ++i) schedule[0][i] = i;
  for (std::size_t round = 1; round < kRounds; ++round) {
    for (std::size_t i = 0; i < 16; ++i) schedule[round][i] = schedule[round - 1][kPermutation[i]];
  }
  return schedule;
}();

// `Word` is one word, or a vector with one for each lane.
template <typename Word>
[[gnu::always_inline]] inline void MixWords(Word& a, Word& b, Word& c, Word& d, const Word& x, const Word& y) {
  a += b + x;
  d ^= a;
  d = d >> 16 | d << 16;
  c += d;
  b ^= c;
  b = b >> 12 | b << 20;
  a += b + y;
  d ^= a;
  d = d >> 8 | d << 24;
  c += d;
  b ^= c;
  b = b >> 7 | b << 25;
}

template <typename Word>
struct Compression {
  Word chain[8];
  Word block[16];
  Word counter;  // No input here has 2^32 chunks.
  Word length;
  Word flags;

  [[gnu::always_inline]] void Run() {
    Word v[16] = {
        chain[0],        chain[1],        chain[2],        chain[3],        chain[4], chain[5], chain[6], chain[7],
        Word{} + kIv[0], Word{} + kIv[1], Word{} + kIv[2], Word{} + kIv[3], counter,  Word{},   length,   flags};
#pragma GCC unroll 7
    for (const auto& at : kSchedule) {
      MixWords(v[0], v[4], v[8], v[12], block[at[0]], block[at[1]]);
      MixWords(v[1], v[5], v[9], v[13], block[at[2]], block[at[3]]);
      MixWords(v[2], v[6], v[10], v[14], block[at[4]], block[at[5]]);
      MixWords(v[3], v[7], v[11], v[15], block[at[6]], block[at[7]]);
      MixWords(v[0], v[5], v[10], v[15], block[at[8]], block[at[9]]);
      MixWords(v[1], v[6], v[11], v[12], block[at[10]], block[at[11]]);
      MixWords(v[2], v[7], v[8], v[13], block[at[12]], block[at[13]]);
      MixWords(v[3], v[4], v[9], v[14], block[at[14]], block[at[15]]);
    }
    for (std::size_t i = 0; i < kIv.size(); ++i) chain[i] = v[i] ^ v[i + 8];
  }
};

ChainValue Compress(const ChainValue& chain, const Block& block, std::uint32_t counter, std::uint32_t length,
                    std::uint32_t flags) {
  Compression<std::uint32_t> one{.counter = counter, .length = length, .flags = flags};
  std::ranges::copy(chain, one.chain);
  std::ranges::copy(block, one.block);
  one.Run();
  return std::to_array(one.chain);
}

constexpr std::size_t kLanes = 8;
using Lanes = std::uint32_t __attribute__((vector_size(kLanes * sizeof(std::uint32_t))));

#ifdef __x86_64__
[[gnu::target("avx2")]] void CompressLanesWithAvx2(Compression<Lanes>& lanes) { lanes.Run(); }
#endif

void CompressLanes(Compression<Lanes>& lanes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return CompressLanesWithAvx2(lanes);
#endif
  lanes.Run();
}

// A chunk while it is hashed.
struct Chunk {
  std::string_view rest;
  std::uint32_t number = 0;     // In its input.
  std::uint32_t end_flags = 0;  // For its last block.
  std::uint32_t flags = kChunkStart;
  ChainValue chain = kIv;

  // Takes the next block, and returns its length.
  std::uint32_t TakeBlock(Block& block) {
    const auto length = static_cast<std::uint32_t>(std::min(rest.size(), kBlockBytes));
    if (length == kBlockBytes) {
      std::memcpy(block.data(), rest.data(), kBlockBytes);
    } else {
      block = {};
      rest.copy(reinterpret_cast<char*>(block.data()), length);
    }
    rest.remove_prefix(length);
    if (rest.empty()) flags |= end_flags;
    return length;
  }
};

void FinishAlone(Chunk& chunk) {
  do {
    Block block;
    const std::uint32_t length = chunk.TakeBlock(block);
    chunk.chain = Compress(chunk.chain, block, chunk.number, length, std::exchange(chunk.flags, 0));
  } while (!chunk.rest.empty());
}

// A lane takes the next chunk as soon as it has finished one.
void HashChunks(std::span<Chunk> chunks) {
  Compression<Lanes> lanes{};
  std::array<Chunk*, kLanes> in_lane{};
  for (std::size_t started = 0, finished = 0; finished < chunks.size();) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (in_lane[lane] == nullptr) {
        if (started == chunks.size()) continue;
        in_lane[lane] = &chunks[started++];
        for (std::size_t i = 0; i < kIv.size(); ++i) lanes.chain[i][lane] = kIv[i];
        lanes.counter[lane] = in_lane[lane]->number;
      }
      Block block;
      lanes.length[lane] = in_lane[lane]->TakeBlock(block);
      lanes.flags[lane] = std::exchange(in_lane[lane]->flags, 0);
      for (std::size_t i = 0; i < block.size(); ++i) lanes.block[i][lane] = block[i];
    }
    CompressLanes(lanes);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (in_lane[lane] == nullptr || !in_lane[lane]->rest.empty()) continue;
      for (std::size_t i = 0; i < kIv.size(); ++i) in_lane[lane]->chain[i] = lanes.chain[i][lane];
      in_lane[lane] = nullptr;
      ++finished;
    }
  }
}

ChainValue JoinChunks(std::span<const Chunk> chunks, std::uint32_t root_flag) {
  if (chunks.size() == 1) return chunks[0].chain;
  const std::size_t left_count = std::bit_floor(chunks.size() - 1);
  const ChainValue left = JoinChunks(chunks.first(left_count), 0);
  const ChainValue right = JoinChunks(chunks.subspan(left_count), 0);
  Block block{};
  std::ranges::copy(right, std::ranges::copy(left, block.begin()).out);
  return Compress(kIv, block, 0, kBlockBytes, kParent | root_flag);
}

std::size_t ChunkCount(std::string_view input) { return input.empty() ? 1 : (input.size() - 1) / kChunkBytes + 1; }

}  // namespace

std::vector<std::uint64_t> Blake3Prefixes(std::span<const std::string_view> inputs) {
  std::vector<Chunk> chunks;
  chunks.reserve(2 * inputs.size());
  for (const std::string_view input : inputs) {
    const std::size_t count = ChunkCount(input);
    for (std::uint32_t i = 0; i < count; ++i) {
      chunks.push_back({input.substr(i * kChunkBytes, kChunkBytes), i, count == 1 ? kChunkEnd | kRoot : kChunkEnd});
    }
  }
  if (chunks.size() == 1) {
    FinishAlone(chunks[0]);
  } else {
    HashChunks(chunks);
  }
  std::vector<std::uint64_t> prefixes;
  prefixes.reserve(inputs.size());
  for (std::span<const Chunk> rest = chunks; const std::string_view input : inputs) {
    const ChainValue digest = JoinChunks(rest.first(ChunkCount(input)), kRoot);
    prefixes.push_back(std::uint64_t{digest[1]} << 32 | digest[0]);
    rest = rest.subspan(ChunkCount(input));
  }
  return prefixes;
}

std::uint64_t Blake3Prefix(std::string_view bytes) { return Blake3Prefixes({&bytes, 1}).front(); }

}  // namespace memprofd

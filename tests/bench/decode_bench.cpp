// Decodes every record in shuffled order and touches every frame, on one thread and without a cache. It does the
// work of tests/oracle/bench.cpp and prints the same figures.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "core/file/mapped_file.h"
#include "core/format/stack_series.h"

namespace memprofd {
namespace {

constexpr int kPasses = 2;

struct Tally {
  std::uint64_t alloc_sites = 0;
  std::uint64_t call_sites = 0;
  std::uint64_t frames = 0;
  std::uint64_t checksum = 0;
  std::uint64_t total_size = 0;

  void Touch(std::span<const Frame> stack) {
    std::uint64_t sum = 0;
    for (const Frame& frame : stack)
      sum += Bits(frame.guid) + frame.line_offset + frame.column + (frame.is_inline ? 1 : 0);
    frames += stack.size();
    checksum += sum;
  }
};

Tally DecodeAll(const IndexedReader& reader, const std::vector<Guid>& guids) {
  Tally tally;
  StackSeries stacks(reader);
  for (const Guid guid : guids) {
    const RecordEntries entries = reader.ReadEntries(reader.FindRecord(guid).value());
    tally.alloc_sites += entries.allocs.size();
    tally.call_sites += entries.calls.size();
    stacks.ForEach(entries.allocs, [&](const AllocEntry& entry, std::span<const Frame> stack) {
      tally.total_size += reader.ReadInfo(entry.info_offset)[Field::kTotalSize];
      tally.Touch(stack);
    });
    stacks.ForEach(entries.calls, [&](const CallEntry&, std::span<const Frame> stack) { tally.Touch(stack); });
  }
  return tally;
}

void Run(const std::string& path) {
  const MappedFile file(path);
  std::vector<Guid> guids;
  for (const RecordRef& record : IndexedReader(file.bytes()).ListRecords()) guids.push_back(record.guid);
  std::mt19937_64 random;
  Tally tally;
  std::chrono::duration<double> best = std::chrono::duration<double>::max();
  for (int pass = 0; pass < kPasses; ++pass) {
    std::ranges::shuffle(guids, random);
    const auto start = std::chrono::steady_clock::now();
    tally = DecodeAll(IndexedReader(file.bytes()), guids);
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  fmt::print(
      R"({{"records":{},"alloc_sites":{},"call_sites":{},"frames":{},"total_size":{},"seconds":{},"checksum":"{}"}})"
      "\n",
      guids.size(), tally.alloc_sites, tally.call_sites, tally.frames, tally.total_size, best.count(),
      Hex(tally.checksum));
}

}  // namespace
}  // namespace memprofd

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: decode_bench PROFILE");
    memprofd::Run(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

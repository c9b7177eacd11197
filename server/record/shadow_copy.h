#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/file/descriptor.h"
#include "server/runtime/recorder/protocol.h"

namespace memprofd::record {

// The access counters of one process, without the holes between them.
class ShadowCopy {
 public:
  // Of a process without counters.
  ShadowCopy() = default;
  ShadowCopy(const Descriptor& shared_file, std::uint32_t part, bool is_histogram);

  bool is_empty() const { return extents_.empty(); }
  std::uint64_t AccessesOf(std::uint64_t address, std::uint64_t size) const;
  // The first cells of a block's histogram, until the next call. None without histograms.
  std::span<const std::uint8_t> HistogramOf(std::uint64_t address, std::uint64_t size);

 private:
  struct Extent {
    recorder::ShadowRange range;
    std::vector<std::uint64_t> words;

    const std::uint8_t* bytes() const { return reinterpret_cast<const std::uint8_t*>(words.data()); }
  };

  // Calls `visit(extent, part of the range, counted from the extent's start)`.
  template <typename Visit>
  void ForEachPart(recorder::ShadowRange range, Visit visit) const;

  std::vector<Extent> extents_;  // Ascending.
  bool is_histogram_ = false;
  std::vector<std::uint8_t> cells_;
};

}  // namespace memprofd::record

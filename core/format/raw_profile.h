#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/byte_cursor.h"
#include "core/model/mem_info.h"
#include "core/model/recording.h"
#include "core/model/schema.h"

namespace memprofd {

inline constexpr std::uint64_t kRawMagic = 0xff6d70726f667281;
inline constexpr std::uint64_t kNewestRawVersion = 5;
inline constexpr std::uint64_t kRawBuildIdBytes = 32;

MemInfo UnpackCounters(const Schema& schema, std::string_view counters);
// A value that is too wide for its field saturates.
void PackCounters(const Schema& schema, const MemInfo& info, std::string& counters);

// One executable mapping of the profiled process.
struct RawSegment {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::optional<std::uint64_t> load_bias;  // From raw version 3.
  std::string build_id;                    // Its bytes. Empty before raw version 3, and for a file linked without one.

  friend bool operator==(const RawSegment&, const RawSegment&) = default;
};

// All allocations that were made through one stack of addresses.
struct RawContext {
  std::size_t dump = 0;  // The first that has it.
  std::string_view address_bytes;
  std::string_view counters;  // Packed, with the profile's schema.

  std::size_t depth() const { return address_bytes.size() / sizeof(std::uint64_t); }
  // Innermost first, and already within the call instruction.
  std::uint64_t AddressAt(std::size_t i) const {
    return LoadUnaligned<std::uint64_t>(address_bytes.data() + i * sizeof(std::uint64_t));
  }
};

// What an instrumented process wrote: raw versions 1 to 5, with one dump or several back to back. It needs no binary.
// Contexts that several dumps of one process share are folded as LLVM folds them. Text around the dumps is skipped.
class RawProfile {
 public:
  // Checks the whole file, whose bytes have to outlive this object.
  explicit RawProfile(std::string_view file);
  RawProfile(const RawProfile&) = delete;
  RawProfile& operator=(const RawProfile&) = delete;

  int version() const { return version_; }
  const Schema& schema() const { return schema_; }
  // The segments of each dump, of which there is at least one. The main program's come first.
  const std::vector<std::vector<RawSegment>>& dumps() const { return dumps_; }
  // In file order.
  const std::vector<RawContext>& contexts() const { return contexts_; }
  // By index into `contexts`, for those that have one.
  const std::map<std::size_t, AccessHistogram>& histograms() const { return histograms_; }
  bool has_histograms() const { return !histograms_.empty(); }
  std::uint64_t log_text_bytes() const { return log_text_bytes_; }

  // 0 for a field that the schema lacks.
  std::uint64_t Get(const RawContext& context, Field field) const;

 private:
  struct Known;

  ByteCursor TakeDump(ByteCursor& file);
  void ReadCounters(ByteCursor counters, ByteCursor stacks, Known& known);

  int version_ = 0;
  Schema schema_;
  std::vector<std::vector<RawSegment>> dumps_;
  std::vector<RawContext> contexts_;
  std::list<std::string> folded_counters_;  // Those that are no longer the file's own bytes.
  std::map<std::size_t, AccessHistogram> histograms_;
  std::uint64_t log_text_bytes_ = 0;
};

}  // namespace memprofd

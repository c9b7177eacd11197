#include "core/format/raw_profile.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "core/base/hash.h"
#include "core/format/file_kind.h"
#include "core/format/stack_parts.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kRawHeaderBytes = 48;

struct RawVersionTraits {
  std::size_t field_count;
  bool has_build_ids;
  std::uint64_t histogram_cell_bytes;
};

constexpr std::array<RawVersionTraits, kNewestRawVersion> kRawVersions = {{
    {19, false, 0},
    {25, false, 0},
    {25, true, 0},
    {27, true, 8},
    {27, true, 2},
}};

[[noreturn]] void FailCutShort(std::uint64_t start, std::uint64_t present, std::uint64_t needed) {
  Fail(ErrorCode::kCorrupt,
       "the raw dump at offset {} is cut short, with {} of {} bytes; the process was killed or the disk was full while "
       "it was written, so run the program again",
       start, present, needed);
}

std::vector<RawSegment> ReadRawSegments(ByteCursor in, bool has_build_ids) {
  std::vector<RawSegment> segments(in.ReadCount((has_build_ids ? 32 : 24) + kRawBuildIdBytes, "segments"));
  for (RawSegment& segment : segments) {
    const std::uint64_t at = in.offset();
    segment.start = in.ReadU64();
    segment.end = in.ReadU64();
    // Before there were build ids, this word was a file offset.
    if (const std::uint64_t offset = in.ReadU64(); has_build_ids) segment.load_bias = offset;
    const std::uint64_t id_length = has_build_ids ? in.ReadU64() : 0;
    if (segment.start > segment.end) FailCorrupt(in.part(), at, "a segment ends before it starts");
    if (id_length > kRawBuildIdBytes) FailCorrupt(in.part(), at, "a build id of {} bytes does not fit", id_length);
    segment.build_id = in.ReadBytes(kRawBuildIdBytes).substr(0, id_length);
  }
  return segments;
}

HashMap<std::uint64_t, std::string_view> ReadRawStacks(ByteCursor in) {
  HashMap<std::uint64_t, std::string_view> stacks;
  const std::uint64_t count = in.ReadCount(2 * sizeof(std::uint64_t), "stacks");
  stacks.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t at = in.offset();
    const std::uint64_t id = in.ReadU64();
    const std::size_t depth = CheckedDepth(in.ReadCount(sizeof(std::uint64_t), "addresses"), at);
    const std::string_view addresses = in.ReadBytes(depth * sizeof(std::uint64_t));
    const auto [found, is_new] = stacks.try_emplace(id, addresses);
    if (!is_new && found->second != addresses) FailCorrupt(in.part(), at, "id {} has two different stacks", id);
  }
  return stacks;
}

AccessHistogram ReadRawHistogram(ByteCursor& in, std::uint64_t count, std::uint64_t cell_bytes) {
  const char* const bytes = in.ReadBytes(count * cell_bytes).data();
  AccessHistogram histogram{std::vector<std::uint64_t>(std::min<std::uint64_t>(count, kMaxHistogramCells)),
                            count > kMaxHistogramCells};
  for (std::size_t i = 0; i < histogram.cells.size(); ++i) {
    if (cell_bytes == sizeof(std::uint64_t)) {
      histogram.cells[i] = LoadUnaligned<std::uint64_t>(bytes + i * cell_bytes);
    } else {
      // Four bits of exponent, and twelve of mantissa.
      const std::uint64_t packed = LoadUnaligned<std::uint16_t>(bytes + i * cell_bytes);
      histogram.cells[i] = (packed & 0xfff) << (packed >> 12);
    }
  }
  return histogram;
}

// As the runtime folds a later block into an earlier one, except that sums saturate instead of wrapping.
void FoldCounters(const Schema& schema, std::string& counters, std::string_view later_counters) {
  MemInfo info = UnpackCounters(schema, counters);
  const MemInfo later = UnpackCounters(schema, later_counters);
  using enum Field;
  if (later[kAllocTimestamp] < info[kDeallocTimestamp]) ++info[kNumLifetimeOverlaps];
  if (later[kAllocCpuId] == info[kAllocCpuId]) ++info[kNumSameAllocCpu];
  if (later[kDeallocCpuId] == info[kDeallocCpuId]) ++info[kNumSameDeallocCpu];
  for (const Field field : {kAllocTimestamp, kDeallocTimestamp, kAllocCpuId, kDeallocCpuId}) info[field] = later[field];
  info.Merge(later);
  PackCounters(schema, info, counters);
}

}  // namespace

MemInfo UnpackCounters(const Schema& schema, std::string_view counters) {
  MemInfo info;
  for (const Field field : schema.fields()) info[field] = schema.Read(counters.begin(), field);
  return info;
}

void PackCounters(const Schema& schema, const MemInfo& info, std::string& counters) {
  counters.resize(schema.entry_bytes());
  for (const Field field : schema.fields()) {
    const std::size_t bytes = TraitsOf(field).bytes;
    const std::uint64_t value = std::min(info[field], std::numeric_limits<std::uint64_t>::max() >> (64 - 8 * bytes));
    std::memcpy(&counters[schema.OffsetOf(field)], &value, bytes);
  }
}

// The contexts of the current process, by stack id.
struct RawProfile::Known {
  struct Entry {
    std::size_t context = 0;
    std::string* folded_counters = nullptr;
  };
  HashMap<std::uint64_t, Entry> by_id;
};

RawProfile::RawProfile(std::string_view file) {
  ByteCursor rest(file, "raw dump");
  const auto skip_log_text = [&] {
    const std::size_t length = LogTextLength(file.substr(rest.offset()));
    rest.Skip(length);
    log_text_bytes_ += length;
  };
  Known known;
  skip_log_text();
  do {
    const std::uint64_t start = rest.offset();
    ByteCursor dump = TakeDump(rest);
    dump.Skip(3 * sizeof(std::uint64_t));
    const std::uint64_t segments_at = start + dump.ReadU64();
    const std::uint64_t counters_at = start + dump.ReadU64();
    const std::uint64_t stacks_at = start + dump.ReadU64();
    std::vector<RawSegment> segments = ReadRawSegments(dump.Between(segments_at, counters_at, "raw segments"),
                                                       kRawVersions[version_ - 1].has_build_ids);
    if (segments.empty()) FailCorrupt("raw segments", segments_at, "there are none");
    // Stack ids are serial numbers of one process, and files of several runs may have been joined.
    if (!dumps_.empty() && dumps_.back().front() != segments.front()) known = {};
    dumps_.push_back(std::move(segments));
    ReadCounters(dump.Between(counters_at, stacks_at, "raw counters"), dump.From(stacks_at, "raw stacks"), known);
    skip_log_text();
  } while (rest.left() > 0);
}

ByteCursor RawProfile::TakeDump(ByteCursor& file) {
  const std::uint64_t start = file.offset();
  ByteCursor header = file;
  if (header.left() >= sizeof kRawMagic && header.ReadU64() != kRawMagic) {
    FailCorrupt(file.part(), start, "no dump starts here");
  }
  if (file.left() < kRawHeaderBytes) FailCutShort(start, file.left(), kRawHeaderBytes);
  const std::uint64_t version = header.ReadU64();
  if (version == 0 || version > kNewestRawVersion) {
    Fail(ErrorCode::kUnsupported,
         "raw version {} is not supported; memprofd reads 1 to {}, so convert the dump with the llvm-profdata of the "
         "compiler that built the program",
         version, kNewestRawVersion);
  }
  if (dumps_.empty()) {
    version_ = static_cast<int>(version);
    schema_ = Schema::FirstFields(kRawVersions[version - 1].field_count);
  } else if (static_cast<int>(version) != version_) {
    Fail(ErrorCode::kUnsupported, "dumps of raw versions {} and {} are joined at offset {}; give them as two files",
         version_, version, start);
  }
  const std::uint64_t size = header.ReadU64();
  if (size > file.left()) FailCutShort(start, file.left(), size);
  return file.Take(size, "raw dump");
}

void RawProfile::ReadCounters(ByteCursor counters, ByteCursor stacks, Known& known) {
  const HashMap<std::uint64_t, std::string_view> addresses_by_id = ReadRawStacks(stacks);
  const std::uint64_t cell_bytes = kRawVersions[version_ - 1].histogram_cell_bytes;
  const std::uint64_t count = counters.ReadCount(sizeof(std::uint64_t) + schema_.entry_bytes(), "entries");
  if (contexts_.empty()) contexts_.reserve(count);
  known.by_id.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t id = counters.ReadU64();
    const auto stack = addresses_by_id.find(id);
    if (stack == addresses_by_id.end()) {
      FailCorrupt(counters.part(), counters.offset() - sizeof id, "stack {} is not in the dump", id);
    }
    const RawContext context{dumps_.size() - 1, stack->second, counters.ReadBytes(schema_.entry_bytes())};
    const auto [found, is_new] = known.by_id.try_emplace(id);
    Known::Entry& entry = found->second;
    const bool is_first = is_new || contexts_[entry.context].address_bytes != context.address_bytes;
    if (is_first) {
      entry = {contexts_.size()};
      contexts_.push_back(context);
    }
    if (const std::uint64_t cells = cell_bytes == 0 ? 0 : Get(context, Field::kAccessHistogramSize); cells != 0) {
      histograms_[entry.context] += ReadRawHistogram(counters, cells, cell_bytes);
    }
    if (is_first) continue;
    RawContext& earlier = contexts_[entry.context];
    if (entry.folded_counters == nullptr) {
      entry.folded_counters = &folded_counters_.emplace_back(earlier.counters);
      earlier.counters = *entry.folded_counters;
    }
    FoldCounters(schema_, *entry.folded_counters, context.counters);
  }
}

std::uint64_t RawProfile::Get(const RawContext& context, Field field) const {
  return schema_.Read(context.counters.begin(), field);
}

}  // namespace memprofd

#include "core/write/indexed_writer.h"

#include <algorithm>
#include <array>

#include "core/base/advice.h"
#include "core/base/blake3.h"
#include "core/base/hash.h"
#include "core/model/alloc_type.h"
#include "core/write/sections.h"

namespace memprofd {
namespace {

// The container of LLVM 19, the first release to read V1 to V3. No release reads one newer than its own.
constexpr std::uint32_t kLlvm19Container = 12;
constexpr std::uint64_t kHeadersAllowance = 4096;

constexpr std::array<std::uint64_t, 16> kPgoCutoffs = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                                       800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

// Spelled as LLVM spells it, because release 16 crashes on a summary without entries.
void WriteEmptyPgoSummary(ByteWriter& out) {
  constexpr std::uint64_t kFields = 6;
  out.WriteU64(kFields);
  out.WriteU64(kPgoCutoffs.size());
  for (std::uint64_t field = 0; field < kFields; ++field) out.WriteU64(0);
  for (const std::uint64_t cutoff : kPgoCutoffs) out.Write(std::array<std::uint64_t, 3>{cutoff, 0, 0});
}

std::string_view FrameBytes(const Frame& frame) {
  static_assert(offsetof(Frame, is_inline) + 1 == kFrameBytes);
  return {reinterpret_cast<const char*>(&frame), kFrameBytes};
}

template <typename T>
std::string_view ArrayBytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// The ids of LLVM 20 and later, which are hashes of the contents. Any distinct ids are valid, so a taken one moves on.
template <typename BytesOf>
std::vector<std::uint64_t> DistinctIds(std::size_t count, BytesOf bytes_of) {
  std::vector<std::uint64_t> ids(count);
  HashSet<std::uint64_t> taken(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    ids[i] = Blake3Prefix(bytes_of(i));
    while (!taken.insert(ids[i]).second) ++ids[i];
  }
  return ids;
}

// As LLVM computes it: from the first entry of each stack alone, with the default thresholds.
StoredSummary SummarizeDraft(const Draft& draft) {
  const InfoPool& infos = draft.infos;
  StoredSummary summary;
  std::vector<bool> seen(draft.stacks.stack_count());
  for (const DraftRecord& record : draft.records()) {
    for (const auto [stack, info] : record.allocs) {
      if (seen[stack]) continue;
      seen[stack] = true;
      const bool is_cold =
          infos.schema().CanClassify() && Thresholds().Classify(infos.TemperatureOf(info)) == AllocType::kCold;
      ++summary.contexts;
      if (is_cold) ++summary.cold_contexts;
      std::uint64_t& largest = is_cold ? summary.max_cold_size : summary.max_warm_size;
      largest = std::max(largest, infos.Get(info, Field::kTotalSize));
    }
  }
  return summary;
}

class IndexedWriter {
 public:
  IndexedWriter(const Draft& draft, int version, const Progress& progress)
      : draft_(draft), pool_(draft.stacks), version_(version), progress_(progress) {}

  std::string Write() && {
    progress_.Advance("ordering stacks", 0, pool_.stack_count());
    frame_ids_ =
        DistinctIds(pool_.frames().size(), [&](std::size_t frame) { return FrameBytes(pool_.frames()[frame]); });
    if (version_ == 2) stack_ids_ = DistinctIds(pool_.stack_count(), [&](StackIndex at) { return FrameIdBytes(at); });
    if (version_ >= 3) tree_ = BuildRadixTree(pool_, frame_ids_);
    // Growing by doubling would need up to three times the file's size.
    out_.Reserve(SizeBound());
    WriteContainer();
    return std::move(out_).Finish();
  }

 private:
  std::uint64_t SizeBound() const {
    std::uint64_t size = kHeadersAllowance + HashTableOverhead(draft_.records().size());
    std::uint64_t entry_frames = 0;
    const std::uint64_t ref_bytes = version_ >= 3 ? 4 : 8;
    for (const DraftRecord& record : draft_.records()) {
      size += 16 + record.allocs.size() * (ref_bytes + draft_.infos.schema().entry_bytes());
      for (const DraftAlloc& alloc : record.allocs) entry_frames += pool_[alloc.stack].size();
      for (const DraftCall& call : record.calls) {
        size += ref_bytes + 8 * (1 + call.callees.size());
        entry_frames += pool_[call.stack].size();
      }
    }
    size += pool_.frames().size() * kFrameBytes;
    if (version_ >= 3) return size + ArrayBytes(tree_.words).size();
    size += HashTableOverhead(pool_.frames().size());
    if (version_ == 2) return size + HashTableOverhead(pool_.stack_count()) + 8 * pool_.total_depth();
    if (entry_frames > kMaxSpelledOutFrames) {
      Fail(ErrorCode::kTooLarge, "V{} would spell out {} frames, and the limit is {}{}", version_, entry_frames,
           kMaxSpelledOutFrames, Advice(NextStep::kWriteV2));
    }
    return size + 8 * entry_frames;
  }

  void WriteContainer() {
    const std::uint32_t container = version_ == 0 ? kOldestContainerVersion : kLlvm19Container;
    out_.WriteU64(kIndexedMagic);
    out_.WriteU64(kMemProfFlag | container);
    out_.WriteU64(0);  // Unused.
    out_.WriteU64(0);  // PGO names are hashed with MD5.
    const ByteWriter::Slot pgo_table = out_.WriteSlot();
    const ByteWriter::Slot memprof = out_.WriteSlot();
    std::vector<ByteWriter::Slot> empty_sections;
    if (container == kLlvm19Container) {
      empty_sections.push_back(out_.WriteSlot());  // Binary ids.
      out_.WriteU64(0);                            // No temporal traces.
      empty_sections.push_back(out_.WriteSlot());  // Vtable names.
    }
    WriteEmptyPgoSummary(out_);
    out_.Fill(pgo_table, WriteHashTable(out_, {}, HashTable::KeyLength::kStored, {}));

    out_.PointHere(memprof);
    if (version_ != 0) out_.WriteU64(version_);
    version_ >= 3 ? WriteRadixSection() : WriteHashedSection();

    for (const ByteWriter::Slot section : empty_sections) {
      out_.PointHere(section);
      out_.WriteU64(0);
    }
  }

  void WriteHashedSection() {
    const ByteWriter::Slot record_table = out_.WriteSlot();
    const ByteWriter::Slot frame_payload = out_.WriteSlot();
    const ByteWriter::Slot frame_table = out_.WriteSlot();
    const auto stack_payload = version_ == 2 ? out_.WriteSlot() : ByteWriter::Slot{};
    const auto stack_table = version_ == 2 ? out_.WriteSlot() : ByteWriter::Slot{};
    WriteSchema();
    out_.Fill(record_table, WriteRecords());
    out_.PointHere(frame_payload);
    const auto write_frame = [&](std::size_t frame) { out_.WriteBytes(FrameBytes(pool_.frames()[frame])); };
    out_.Fill(frame_table, WriteHashTable(out_, frame_ids_, HashTable::KeyLength::kStored, write_frame));
    if (version_ != 2) return;
    out_.PointHere(stack_payload);
    const auto write_stack = [&](std::size_t stack) { out_.WriteBytes(FrameIdBytes(static_cast<StackIndex>(stack))); };
    out_.Fill(stack_table, WriteHashTable(out_, stack_ids_, HashTable::KeyLength::kOmitted, write_stack));
  }

  void WriteRadixSection() {
    const ByteWriter::Slot radix_array = out_.WriteSlot();
    const ByteWriter::Slot record_payload = out_.WriteSlot();
    const ByteWriter::Slot record_table = out_.WriteSlot();
    const auto data_access = version_ == 4 ? out_.WriteSlot() : ByteWriter::Slot{};
    if (version_ == 4) {
      out_.Write<std::uint32_t>(sizeof(StoredSummary) / sizeof(std::uint64_t));
      out_.Write(draft_.summary ? *draft_.summary : SummarizeDraft(draft_));
    }
    WriteSchema();
    for (const FrameIndex frame : tree_.frames) out_.WriteBytes(FrameBytes(pool_.frames()[frame]));
    out_.PointHere(radix_array);
    out_.WriteBytes(ArrayBytes(tree_.words));
    out_.PointHere(record_payload);
    out_.Fill(record_table, WriteRecords());
    if (version_ != 4 || !draft_.data_access) return;
    out_.PointHere(data_access);
    WriteDataAccess(out_, *draft_.data_access);
  }

  void WriteSchema() {
    const std::vector<Field>& fields = draft_.infos.schema().fields();
    out_.WriteU64(fields.size());
    for (const Field field : fields) out_.WriteU64(static_cast<std::uint64_t>(field));
  }

  std::uint64_t WriteRecords() {
    std::vector<std::uint64_t> guids;
    guids.reserve(draft_.records().size());
    for (const DraftRecord& record : draft_.records()) guids.push_back(Bits(record.guid));
    std::uint64_t done = 0;
    return WriteHashTable(out_, guids, HashTable::KeyLength::kStored, [&](std::size_t record) {
      WriteRecord(draft_.records()[record]);
      progress_.Advance("writing records", ++done, guids.size());
    });
  }

  void WriteRecord(const DraftRecord& record) {
    out_.WriteU64(record.allocs.size());
    for (const DraftAlloc& alloc : record.allocs) {
      WriteStackRef(alloc.stack);
      out_.WriteBytes(draft_.infos[alloc.info]);
    }
    out_.WriteU64(record.calls.size());
    for (const DraftCall& call : record.calls) {
      WriteStackRef(call.stack);
      if (version_ < 4) continue;
      out_.WriteU64(call.callees.size());
      out_.WriteBytes(ArrayBytes(call.callees));
    }
  }

  void WriteStackRef(StackIndex stack) {
    if (version_ >= 3) {
      out_.Write(tree_.stack_refs[stack]);
    } else if (version_ == 2) {
      out_.WriteU64(stack_ids_[stack]);
    } else {
      out_.WriteU64(pool_[stack].size());
      out_.WriteBytes(FrameIdBytes(stack));
    }
  }

  // Valid until the next call.
  std::string_view FrameIdBytes(StackIndex stack) {
    id_buffer_.clear();
    for (const FrameIndex frame : pool_[stack]) id_buffer_.push_back(frame_ids_[frame]);
    return ArrayBytes(id_buffer_);
  }

  const Draft& draft_;
  const StackPool& pool_;
  int version_;
  const Progress& progress_;
  std::vector<std::uint64_t> frame_ids_;
  std::vector<std::uint64_t> stack_ids_;  // V2.
  RadixTree tree_;                        // V3 and V4.
  std::vector<std::uint64_t> id_buffer_;
  ByteWriter out_;
};

}  // namespace

std::string WriteIndexed(const Draft& draft, int version, const Progress& progress) {
  std::string file = IndexedWriter(draft, version, progress).Write();
  if (version != 0) AppendRecordingSection(draft, file);
  return file;
}

}  // namespace memprofd

#include "core/format/layout.h"

#include <algorithm>
#include <vector>

#include "core/format/file_kind.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kVersionWordAt = 8;
constexpr std::uint64_t kPgoTableOffsetAt = 32;
constexpr std::uint64_t kMemProfOffsetAt = 40;
constexpr std::uint64_t kBinaryIdsOffsetAt = 48;
// V0 has no version word. It starts with an offset, which is past its own three header words.
constexpr std::uint64_t kMinV0Offset = 24;
constexpr std::uint32_t kSummaryFields = 6;

std::uint64_t HeaderWord(std::string_view file, std::uint64_t at) {
  ByteCursor in(file, "file header");
  in.Skip(at);
  return in.ReadU64();
}

Schema ReadSchema(ByteCursor& section) {
  const std::uint64_t start = section.offset();
  const std::uint64_t count = section.ReadU64();
  if (count > kFieldCount) FailCorrupt("schema", start, "it lists {} fields of the {} that exist", count, kFieldCount);
  std::vector<Field> fields;
  while (fields.size() < count) {
    const std::uint64_t at = section.offset();
    const std::uint64_t id = section.ReadU64();
    if (id == 0 || id > kFieldCount) {
      FailCorrupt("schema", at, "field id {} is unknown (a newer LLVM's would need a newer memprofd)", id);
    }
    if (std::ranges::count(fields, static_cast<Field>(id)) != 0) FailCorrupt("schema", at, "field id {} repeats", id);
    fields.push_back(static_cast<Field>(id));
  }
  return Schema(std::move(fields));
}

StoredSummary ReadStoredSummary(ByteCursor& section) {
  const std::uint64_t start = section.offset();
  const std::uint64_t count = section.Read<std::uint32_t>();
  if (count < kSummaryFields || count > section.left() / sizeof(std::uint64_t)) {
    FailCorrupt("summary", start, "it has {} fields, where {} are needed and must fit the file", count, kSummaryFields);
  }
  ByteCursor in = section.Take(count * sizeof(std::uint64_t), "summary");
  return {in.ReadU64(), in.ReadU64(), in.ReadU64(), in.ReadU64(), in.ReadU64(), in.ReadU64()};
}

void ReadHashedSection(ByteCursor in, Layout& layout) {
  const std::uint64_t record_table = in.ReadU64();
  const std::uint64_t frame_payload = in.ReadU64();
  const std::uint64_t frame_table = in.ReadU64();
  const std::uint64_t stack_payload = layout.version == 2 ? in.ReadU64() : in.end();
  const std::uint64_t stack_table = layout.version == 2 ? in.ReadU64() : in.end();
  layout.schema = ReadSchema(in);
  layout.records = {in.Between(in.offset(), record_table, "record table"),
                    in.Between(record_table, frame_payload, "record table")};
  layout.frame_table = {in.Between(frame_payload, frame_table, "frame table"),
                        in.Between(frame_table, stack_payload, "frame table")};
  layout.stack_table = {in.Between(stack_payload, stack_table, "call-stack table"),
                        in.From(stack_table, "call-stack table")};
}

ByteCursor WholeItems(const ByteCursor& array, std::uint64_t item_bytes) {
  if (array.left() % item_bytes != 0) {
    FailCorrupt(array.part(), array.offset(), "its {} bytes are not a multiple of {}", array.left(), item_bytes);
  }
  return array;
}

void ReadRadixSection(ByteCursor in, Layout& layout) {
  const std::uint64_t radix_array = in.ReadU64();
  const std::uint64_t record_payload = in.ReadU64();
  const std::uint64_t record_table = in.ReadU64();
  const std::uint64_t data_access = layout.version == 4 ? in.ReadU64() : 0;
  if (layout.version == 4) layout.summary = ReadStoredSummary(in);
  layout.schema = ReadSchema(in);
  layout.frame_array = WholeItems(in.Between(in.offset(), radix_array, "frame array"), kFrameBytes);
  layout.radix_array = WholeItems(in.Between(radix_array, record_payload, "radix array"), sizeof(std::int32_t));
  layout.records = {in.Between(record_payload, record_table, "record table"),
                    in.Between(record_table, data_access != 0 ? data_access : in.end(), "record table")};
  if (data_access != 0) layout.data_access = in.From(data_access, "data-access section");
}

}  // namespace

Layout ReadLayout(std::string_view file) {
  if (const FileKind kind = Identify(file); kind != FileKind::kIndexed) throw Refusal(kind);
  Layout layout;
  layout.container_version = static_cast<std::uint32_t>(HeaderWord(file, kVersionWordAt));
  const std::uint64_t start = HeaderWord(file, kMemProfOffsetAt);
  if (start < ContainerHeaderBytes(layout.container_version) || start > file.size()) {
    FailCorrupt("file header", kMemProfOffsetAt, "the MemProf section at {} is inside the header or past the {} bytes",
                start, file.size());
  }
  ByteCursor section = ByteCursor(file, "file").From(start, "MemProf header");
  if (const std::uint64_t first = ByteCursor(section).ReadU64(); first < kMinV0Offset) {
    if (first == 0 || first > kNewestVersion) {
      Fail(ErrorCode::kUnsupported,
           "MemProf version {} at offset {} is not supported; memprofd reads V0 to V{}, so write the profile with "
           "`llvm-profdata merge --memprof-version={}`",
           first, start, kNewestVersion, kNewestVersion);
    }
    layout.version = static_cast<int>(first);
    section.Skip(sizeof first);
  }
  (layout.version <= 2 ? ReadHashedSection : ReadRadixSection)(section, layout);
  return layout;
}

bool HasPgoCounters(std::string_view file) {
  ByteCursor table = ByteCursor(file, "file").From(HeaderWord(file, kPgoTableOffsetAt), "PGO table");
  table.Skip(sizeof(std::uint64_t));  // The bucket count, before the item count.
  return table.ReadU64() != 0;
}

void CheckBinaryIds(std::string_view file) {
  const auto container_version = static_cast<std::uint32_t>(HeaderWord(file, kVersionWordAt));
  // Containers only ever append to the header, so later ones have the offset in the same place.
  if (container_version <= kOldestContainerVersion) return;
  ByteCursor section = ByteCursor(file, "file").From(HeaderWord(file, kBinaryIdsOffsetAt), "binary ids");
  for (ByteCursor ids = section.Take(section.ReadCount(1, "bytes"), "binary ids"); ids.left() > 0;) {
    const std::uint64_t at = ids.offset();
    const std::uint64_t length = ids.ReadCount(1, "id bytes");
    if (length == 0) FailCorrupt("binary ids", at, "an id is empty");
    ids.Skip((length + 7) / 8 * 8);
  }
}

}  // namespace memprofd

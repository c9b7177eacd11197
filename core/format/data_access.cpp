#include "core/format/data_access.h"

#include <zlib.h>

#include <algorithm>
#include <iterator>

namespace memprofd {
namespace {

constexpr std::uint64_t kMinDataRecordBytes = 25;
constexpr std::uint64_t kDataLocationBytes = 12;
constexpr std::uint64_t kBestDeflateRatio = 1032;

std::string InflateDataStrings(const ByteCursor& packed, std::uint64_t plain_size) {
  // The ratio is checked first so that a few bytes cannot claim a large buffer.
  if (plain_size / kBestDeflateRatio <= packed.left()) {
    std::string plain(plain_size, '\0');
    uLongf size = plain_size;
    const int status = uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                                  reinterpret_cast<const Bytef*>(packed.data()), packed.left());
    if (status == Z_OK && size == plain_size) return plain;
  }
  FailCorrupt(packed.part(), packed.offset(), "these are not {} bytes packed with zlib", plain_size);
}

// The blob is a series of chunks, each packed or plain, with zeros between them.
std::vector<std::string> ReadDataStrings(ByteCursor blob, std::uint64_t count) {
  const std::uint64_t start = blob.offset();
  std::vector<std::string> strings;
  std::uint64_t total_size = 0;
  while (blob.left() > 0) {
    const std::uint64_t plain_size = blob.ReadLeb();
    const std::uint64_t packed_size = blob.ReadLeb();
    if (plain_size > kMaxDataStringBytes - total_size) {
      Fail(ErrorCode::kTooLarge, "the names of the data-access section pass the limit of {} bytes",
           kMaxDataStringBytes);
    }
    total_size += plain_size;
    const std::string plain = packed_size == 0 ? std::string(blob.ReadBytes(plain_size))
                                               : InflateDataStrings(blob.Take(packed_size, blob.part()), plain_size);
    for (std::size_t from = 0; from <= plain.size();) {
      if (strings.size() == count) FailCorrupt(blob.part(), start, "there are more than the {} stated", count);
      const std::size_t to = std::min(plain.find(kDataStringSeparator, from), plain.size());
      strings.emplace_back(plain, from, to - from);
      from = to + 1;
    }
    while (blob.left() > 0 && *blob.data() == 0) blob.Skip(1);
  }
  if (strings.size() != count) FailCorrupt(blob.part(), start, "there are {} of the {} stated", strings.size(), count);
  return strings;
}

DataRecord ReadDataRecord(ByteCursor& in, std::uint64_t string_count) {
  const std::uint64_t start = in.offset();
  const auto check_index = [&](std::uint64_t index) {
    if (index >= string_count) FailCorrupt(in.part(), start, "a record names string {} of {}", index, string_count);
  };
  DataRecord record;
  record.id = in.ReadU64();
  const auto literal = in.Read<std::uint8_t>();
  if (literal > 1) FailCorrupt(in.part(), start, "a record's literal flag is {}", literal);
  record.is_literal = literal == 1;
  if (!record.is_literal) check_index(record.id);
  record.access_count = in.ReadU64();
  record.locations.resize(in.ReadCount(kDataLocationBytes, "locations"));
  for (DataLocation& location : record.locations) {
    location.file = in.ReadU64();
    location.line = in.Read<std::uint32_t>();
    check_index(location.file);
  }
  return record;
}

}  // namespace

DataAccess ReadDataAccess(ByteCursor section) {
  ByteCursor in = section.Take(section.left(), "data-access section");
  const std::uint64_t string_count = in.ReadU64();
  const std::uint64_t cold_count = in.ReadU64();
  if (string_count > kMaxDataStrings || cold_count > kMaxDataStrings - string_count) {
    Fail(ErrorCode::kTooLarge, "the data-access section states {} and {} names, past the limit of {}", string_count,
         cold_count, kMaxDataStrings);
  }
  const std::uint64_t blob_size = in.ReadCount(1, "bytes of names");

  DataAccess data;
  data.strings = ReadDataStrings(in.Take(blob_size, "data-access names"), string_count + cold_count);
  const auto first_cold = data.strings.begin() + static_cast<std::ptrdiff_t>(string_count);
  data.cold_symbols.assign(std::make_move_iterator(first_cold), std::make_move_iterator(data.strings.end()));
  data.strings.resize(string_count);
  in.Skip((8 - blob_size % 8) % 8);

  data.cold_literal_hashes.resize(in.ReadCount(sizeof(std::uint64_t), "literal hashes"));
  for (std::uint64_t& hash : data.cold_literal_hashes) hash = in.ReadU64();
  data.records.resize(in.ReadCount(kMinDataRecordBytes, "records"));
  for (DataRecord& record : data.records) record = ReadDataRecord(in, string_count);
  return data;
}

}  // namespace memprofd

#include <zlib.h>

#include <map>
#include <new>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "core/base/vectors.h"
#include "core/model/mem_info.h"
#include "core/write/sections.h"

namespace memprofd {
namespace {

void WriteDataStrings(ByteWriter& out, const DataAccess& data) {
  std::string plain;
  for (const auto* list : {&data.strings, &data.cold_symbols}) {
    for (const std::string& text : *list) plain.append(text).push_back(kDataStringSeparator);
  }
  if (plain.empty()) return;
  plain.pop_back();
  if (plain.size() > kMaxDataStringBytes || data.strings.size() + data.cold_symbols.size() > kMaxDataStrings) {
    Fail(ErrorCode::kTooLarge, "the data-access section passes the limit of {} names or {} bytes; merge fewer profiles",
         kMaxDataStrings, kMaxDataStringBytes);
  }

  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
                plain.size(), Z_BEST_COMPRESSION) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string sizes;
  protozero::add_varint_to_buffer(&sizes, plain.size());
  protozero::add_varint_to_buffer(&sizes, size);
  out.WriteBytes(sizes);
  out.WriteBytes({packed.data(), size});
}

}  // namespace

DataAccess MergeDataAccess(const DataAccess& first, const DataAccess& second) {
  DataAccess merged;
  std::map<std::string_view, std::uint64_t> string_indexes;
  std::map<std::pair<bool, std::uint64_t>, std::size_t> record_indexes;
  for (const DataAccess* data : {&first, &second}) {
    std::vector<std::uint64_t> new_indexes;
    for (const std::string& text : data->strings) {
      const auto [found, is_new] = string_indexes.try_emplace(text, merged.strings.size());
      if (is_new) merged.strings.push_back(text);
      new_indexes.push_back(found->second);
    }
    for (const DataRecord& record : data->records) {
      const std::uint64_t id = record.is_literal ? record.id : new_indexes[record.id];
      const auto [found, is_new] = record_indexes.try_emplace({record.is_literal, id}, merged.records.size());
      if (is_new) merged.records.push_back({id, record.is_literal});
      DataRecord& sum = merged.records[found->second];
      sum.access_count = SaturatingAdd(sum.access_count, record.access_count);
      for (const auto& [file, line] : record.locations) sum.locations.push_back({new_indexes[file], line});
    }
    for (const std::string& symbol : data->cold_symbols) merged.cold_symbols.push_back(symbol);
    for (const std::uint64_t hash : data->cold_literal_hashes) merged.cold_literal_hashes.push_back(hash);
  }
  for (DataRecord& record : merged.records) RemoveRepeats(record.locations);
  RemoveRepeats(merged.cold_symbols);
  RemoveRepeats(merged.cold_literal_hashes);
  return merged;
}

void WriteDataAccess(ByteWriter& out, const DataAccess& data) {
  out.WriteU64(data.strings.size());
  out.WriteU64(data.cold_symbols.size());
  const ByteWriter::Slot blob_size = out.WriteSlot();
  const std::uint64_t blob_start = out.offset();
  WriteDataStrings(out, data);
  out.Fill(blob_size, out.offset() - blob_start);
  out.Pad(blob_start);

  out.WriteU64(data.cold_literal_hashes.size());
  for (const std::uint64_t hash : data.cold_literal_hashes) out.WriteU64(hash);
  out.WriteU64(data.records.size());
  for (const DataRecord& record : data.records) {
    out.WriteU64(record.id);
    out.Write<std::uint8_t>(record.is_literal ? 1 : 0);
    out.WriteU64(record.access_count);
    out.WriteU64(record.locations.size());
    for (const DataLocation& location : record.locations) {
      out.WriteU64(location.file);
      out.Write(location.line);
    }
  }
}

}  // namespace memprofd

#include "core/source/file_checksums.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cctype>
#include <utility>

#include "core/base/text.h"
#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

void SkipEntryValue(ByteCursor& in, std::uint64_t form, unsigned offset_bytes) {
  switch (form) {
    case DW_FORM_string:
      while (in.Read<char>() != '\0') continue;
      return;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
      return in.Skip(offset_bytes);
    case DW_FORM_udata:
      return in.SkipLeb();
    case DW_FORM_data1:
      return in.Skip(1);
    case DW_FORM_data2:
      return in.Skip(2);
    default:
      Fail(ErrorCode::kUnsupported, "a line table has the form {}", form);
  }
}

// Passes the list of directories or of files.
std::vector<Md5> ReadEntryChecksums(ByteCursor& in, unsigned offset_bytes) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> columns(in.Read<std::uint8_t>());
  for (auto& [content, form] : columns) {
    content = in.ReadLeb();
    form = in.ReadLeb();
  }
  std::vector<Md5> checksums;
  for (std::uint64_t left = in.ReadLeb(); left > 0 && !columns.empty(); --left) {
    for (const auto& [content, form] : columns) {
      if (content == DW_LNCT_MD5 && form == DW_FORM_data16) {
        checksums.push_back(in.Read<Md5>());
      } else {
        SkipEntryValue(in, form, offset_bytes);
      }
    }
  }
  return checksums;
}

std::string WithLineEnds(std::string_view text, std::string_view line_end) {
  std::string changed;
  changed.reserve(text.size());
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    const std::string_view line = text.substr(0, end);
    changed.append(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0))).append(line_end);
  }
  return changed.append(text);
}

}  // namespace

std::string Hex(const Md5& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::optional<Md5> ParseMd5(std::string_view hex) {
  Md5 digest{};
  if (hex.size() != 2 * digest.size() || !std::ranges::all_of(hex, [](unsigned char c) { return std::isxdigit(c); })) {
    return std::nullopt;
  }
  boost::algorithm::unhex(hex.begin(), hex.end(), digest.begin());
  return digest;
}

std::vector<Md5> ReadFileChecksums(std::string_view debug_line, std::uint64_t offset) {
  try {
    ByteCursor in = ByteCursor(debug_line, "DWARF").From(offset, "DWARF");
    const unsigned offset_bytes = in.Read<std::uint32_t>() == UINT32_MAX ? 8 : 4;
    if (offset_bytes == 8) in.Skip(8);
    if (in.Read<std::uint16_t>() != 5) return {};
    in.Skip(2);  // The sizes of an address and a segment selector.
    ByteCursor header = in.Take(offset_bytes == 8 ? in.ReadU64() : in.Read<std::uint32_t>(), "DWARF");
    header.Skip(5);
    header.Skip(header.Read<std::uint8_t>() - 1U);  // The operand counts of the standard opcodes.
    ReadEntryChecksums(header, offset_bytes);
    return ReadEntryChecksums(header, offset_bytes);
  } catch (const Error&) {
    return {};
  }
}

bool HasChecksum(std::string_view text, const Md5& compiled) {
  text = WithoutByteOrderMark(text);
  Md5 reversed;
  std::ranges::reverse_copy(compiled, reversed.begin());
  const auto is_same = [&](const Md5& digest) { return digest == compiled || digest == reversed; };
  const auto fits = [&](std::string_view body) {
    return is_same(Md5Of({body})) || is_same(Md5Of({kByteOrderMark, body}));
  };
  return fits(text) || fits(WithLineEnds(text, "\n")) || fits(WithLineEnds(text, "\r\n"));
}

}  // namespace memprofd

#include "core/source/file_checksums.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cctype>

#include "core/base/text.h"

namespace memprofd {
namespace {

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

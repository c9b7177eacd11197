#include "server/lsp/local_files.h"

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "core/base/text.h"
#include "core/file/descriptor.h"
#include "server/lsp/framing.h"

namespace memprofd::lsp {

Path PathOfUri(std::string_view uri) {
  constexpr std::string_view kScheme = "file:";
  if (!uri.starts_with(kScheme)) return {};
  uri.remove_prefix(kScheme.size());
  if (uri.starts_with("//")) uri.remove_prefix(std::min(uri.find('/', 2), uri.size()));
  // Only the escapes have to be sound: editors leave characters such as [ and é as they are, which a URI may not hold.
  const auto escaped = boost::urls::make_pct_string_view(uri);
  const std::string path = escaped ? escaped->decode() : "";
  return path.starts_with('/') && path.find('\0') == std::string::npos ? Path(path).lexically_normal() : Path();
}

// Brackets of all kinds are escaped, so that it can stand in a Markdown link.
std::string UriOfPath(const Path& path) {
  return "file://" + boost::urls::encode(path.native(), boost::urls::unreserved_chars + '/');
}

std::optional<std::string> ReadSource(const Path& path) {
  if (std::error_code absent; std::filesystem::file_size(path, absent) > kMaxMessageBytes) return std::nullopt;
  const std::optional<std::string> text = ReadFileStart(path, kMaxMessageBytes + 1);
  if (!text || text->size() > kMaxMessageBytes) return std::nullopt;
  return std::string(WithoutByteOrderMark(*text));
}

bool IsSameFile(const Path& a, const Path& b) {
  std::error_code ignored;
  return a.is_absolute() && b.is_absolute() && (a == b || std::filesystem::equivalent(a, b, ignored));
}

Path LocateSource(const Path& wanted, Path known, Path known_here) {
  if (wanted == known) return known_here;
  // What is left of both is the root of the sources, there and here.
  do {
    known = known.parent_path();
    known_here = known_here.parent_path();
  } while (known.has_filename() && known.filename() == known_here.filename());
  for (const Path& place : {(known_here / wanted.lexically_relative(known)).lexically_normal(), wanted}) {
    std::error_code ignored;
    if (place.is_absolute() && std::filesystem::is_regular_file(place, ignored)) return place;
  }
  return {};
}

}  // namespace memprofd::lsp

#include "server/lsp/local_files.h"

#include <fstream>

#include "core/base/error.h"
#include "proto-json/request/target.h"
#include "server/lsp/framing.h"

namespace memprofd::lsp {

Path PathOfUri(std::string_view uri) {
  constexpr std::string_view kScheme = "file:";
  if (!uri.starts_with(kScheme)) return {};
  uri.remove_prefix(kScheme.size());
  if (uri.starts_with("//")) uri.remove_prefix(std::min(uri.find('/', 2), uri.size()));
  try {
    const std::string path = Target(uri).path();
    return path.starts_with('/') && path.find('\0') == std::string::npos ? Path(path).lexically_normal() : Path();
  } catch (const Error&) {
    return {};
  }
}

std::string UriOfPath(const Path& path) { return fmt::format("file://{}", PercentEncode(path.native())); }

std::optional<std::string> ReadSource(const Path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);  // Fails for all but regular files.
  if (error || size > kMaxMessageBytes) return std::nullopt;
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) return std::nullopt;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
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

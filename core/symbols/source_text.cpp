#include "core/symbols/source_text.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "core/base/error.h"
#include "core/file/descriptor.h"
#include "core/file/file_stamp.h"

namespace memprofd {
namespace {

// The check and the read both go by this name, so a link that changes between them cannot lead elsewhere.
std::string NameOfOpenFile(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// The result only holds the file's place: a device or a pipe is never opened.
Descriptor FindUnderRoots(const std::filesystem::path& path, std::span<const std::string> roots) {
  std::error_code ignored;
  std::vector<std::filesystem::path> real_roots;
  for (const std::string& root : roots) {
    if (auto real = std::filesystem::canonical(root, ignored); !real.empty()) real_roots.push_back(std::move(real));
  }
  for (std::filesystem::path start : real_roots) {
    for (;; start = start.parent_path()) {
      Descriptor place(open((start / path).c_str(), O_PATH | O_CLOEXEC));
      const std::string real = std::filesystem::read_symlink(NameOfOpenFile(place), ignored);
      const auto holds_it = [&](const std::filesystem::path& root) { return real.starts_with((root / "").native()); };
      if (std::ranges::any_of(real_roots, holds_it)) return place;
      if (path.is_absolute() || !start.has_relative_path()) break;
    }
  }
  return Descriptor();
}

std::string ReadSourceFile(const Descriptor& place, const std::string& path) {
  if (!FileStamp::Of(place).is_regular) Fail(ErrorCode::kUnsupported, "{} is not a regular file", path);
  const Descriptor file(open(NameOfOpenFile(place).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) throw Error::System("open", path, errno);
  std::string text;
  std::array<char, 16 << 10> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) throw Error::System("read", path, errno);
    text.append(block.data(), static_cast<std::size_t>(count));
    if (text.size() > kMaxSourceTextBytes) {
      Fail(ErrorCode::kTooLarge, "{} is over {} MiB, too large to show", path, kMaxSourceTextBytes >> 20);
    }
  }
  if (text.find('\0') != std::string::npos) {
    Fail(ErrorCode::kUnsupported, "{} is binary or UTF-16; save it as UTF-8 text", path);
  }
  return text;
}

}  // namespace

SourceText ReadSourceText(const std::string& path, std::span<const std::string> roots,
                          const std::optional<Md5>& compiled) {
  if (roots.empty()) {
    return {.unavailable = "no source_root is set; start memprofd with --source-root and the folder of the sources"};
  }
  const Descriptor place = path.find('\0') == std::string::npos ? FindUnderRoots(path, roots) : Descriptor();
  if (!place.is_open()) {
    return {.unavailable = fmt::format("no source_root holds {}; add its folder with --source-root, or use "
                                       "--source-map if the program was built elsewhere",
                                       path)};
  }
  try {
    SourceText found{ReadSourceFile(place, path)};
    if (compiled) found.fit = HasChecksum(*found.text, *compiled) ? TextFit::kSame : TextFit::kChanged;
    return found;
  } catch (const Error& error) {
    return {.unavailable = error.what()};
  }
}

}  // namespace memprofd

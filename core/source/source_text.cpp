#include "core/source/source_text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <vector>

#include "core/base/advice.h"
#include "core/base/error.h"
#include "core/file/descriptor.h"
#include "core/file/file_stamp.h"
#include "core/source/file_checksums.h"
#include "core/source/function_places.h"

namespace memprofd {
namespace {

// The result only holds the file's place: a device or a pipe is never opened. The check and the read both go by that
// descriptor, so a link that changes between them cannot lead elsewhere.
Descriptor FindUnderRoots(const std::filesystem::path& path, std::span<const std::string> roots) {
  std::error_code ignored;
  std::vector<std::filesystem::path> real_roots;
  for (const std::string& root : roots) {
    if (auto real = std::filesystem::canonical(root, ignored); !real.empty()) real_roots.push_back(std::move(real));
  }
  for (std::filesystem::path start : real_roots) {
    for (;; start = start.parent_path()) {
      Descriptor place(open((start / path).c_str(), O_PATH | O_CLOEXEC));
      const std::string real = std::filesystem::read_symlink(place.ProcPath(), ignored);
      const auto holds_it = [&](const std::filesystem::path& root) {
        return (real + "/").starts_with((root / "").native());
      };
      if (std::ranges::any_of(real_roots, holds_it)) return place;
      if (path.is_absolute() || !start.has_relative_path()) break;
    }
  }
  return Descriptor();
}

bool IsMissingFromItsFolder(const std::filesystem::path& path, std::span<const std::string> roots) {
  const Descriptor folder = FindUnderRoots(path.parent_path(), roots);
  return folder.is_open() && faccessat(folder.get(), path.filename().c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0 &&
         errno == ENOENT;
}

std::string ReadSourceFile(const Descriptor& place, const std::string& path) {
  if (!FileStamp::Of(place).is_regular) Fail(ErrorCode::kUnsupported, "{} is not a regular file", path);
  const Descriptor file(open(place.ProcPath().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) throw Error::System("open", path, errno);
  std::optional<std::string> text = ReadUpTo(file, kMaxSourceTextBytes + 1);
  if (!text) throw Error::System("read", path, errno);
  if (text->size() > kMaxSourceTextBytes) {
    Fail(ErrorCode::kTooLarge, "{} is over {} MiB, too large to show", path, kMaxSourceTextBytes >> 20);
  }
  if (text->find('\0') != std::string::npos) {
    Fail(ErrorCode::kUnsupported, "{} is binary or UTF-16; save it as UTF-8 text", path);
  }
  return std::move(*text);
}

std::optional<Md5> ChecksumIfCompiled(const std::string& path, std::span<const FunctionSymbol* const> functions,
                                      std::int64_t built_ns) {
  const Descriptor place(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!place.is_open()) return std::nullopt;
  try {
    const std::string text = ReadSourceFile(place, path);
    if (FileStamp::Of(place).modified_ns <= built_ns && AreInPlace(functions, text)) return Md5Of({text});
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

SymbolTable WithSourceChecksums(const SymbolTable& symbols, std::span<const std::string> binaries) {
  std::int64_t built_ns = INT64_MIN;  // Of the newest, since the system's libraries may be among them.
  for (const std::string& binary : binaries) {
    built_ns = std::max(built_ns, FileStamp::Of(binary).value_or(FileStamp()).modified_ns);
  }
  std::vector<FunctionSymbol> functions(symbols.functions().begin(), symbols.functions().end());
  std::map<std::string, std::vector<FunctionSymbol*>> by_file;
  for (FunctionSymbol& function : functions) by_file[std::string(function.file())].push_back(&function);
  for (const auto& [path, in_file] : by_file) {
    if (std::ranges::any_of(in_file, [](const FunctionSymbol* one) { return one->file_md5.has_value(); })) continue;
    const std::optional<Md5> checksum = ChecksumIfCompiled(path, in_file, built_ns);
    for (FunctionSymbol* function : in_file) function->file_md5 = checksum;
  }
  return SymbolTable(std::move(functions), symbols.notes(), symbols.is_incomplete(), symbols.compiled_files());
}

SourceText ReadSourceText(const std::string& path, std::span<const std::string> roots,
                          const std::optional<Md5>& compiled, std::span<const FunctionSymbol* const> functions) {
  if (roots.empty()) {
    return {.unavailable = "no source_root is set" + Advice(NextStep::kSetSourceRoot)};
  }
  const bool is_valid = path.find('\0') == std::string::npos;
  const Descriptor place = is_valid ? FindUnderRoots(path, roots) : Descriptor();
  if (!place.is_open()) {
    if (is_valid && IsMissingFromItsFolder(path, roots)) {
      return {.unavailable = fmt::format("{} is missing from its folder under source_root; it has been deleted or "
                                         "renamed since the build, or the root is another checkout",
                                         path)};
    }
    return {.unavailable = fmt::format("no source_root holds {}{}", path, Advice(NextStep::kAddSourceRoot))};
  }
  try {
    SourceText found{ReadSourceFile(place, path)};
    if (compiled) {
      found.fit = HasChecksum(*found.text, *compiled) ? TextFit::kSame : TextFit::kChanged;
    } else if (!AreInPlace(functions, *found.text)) {
      found.fit = TextFit::kChanged;
    }
    return found;
  } catch (const Error& error) {
    return {.unavailable = error.what()};
  }
}

}  // namespace memprofd

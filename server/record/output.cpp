#include "server/record/output.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/file/atomic_file.h"
#include "core/file/mapped_file.h"
#include "server/catalog/source.h"

namespace memprofd::record {
namespace {

constexpr std::string_view kRecordedExtension = ".memprofdata";

std::string SymbolsPathOf(const std::string& profile) { return Source{.path = profile}.SidecarPath(); }
std::string KeptProfileIn(const std::string& folder) { return fmt::format("{}/kept{}", folder, kRecordedExtension); }

void WriteBoth(const std::string& path, const RecordedFiles& files) {
  WriteFilesAtomically({{SymbolsPathOf(path), files.symbols}, {path, files.profile}});
}

// A second name, so that a daemon that serves the file never finds it missing.
void KeepAsOld(const std::filesystem::path& path) {
  const std::filesystem::path old = path.string() + ".old";
  std::error_code failed;
  remove(old, failed);
  if (!is_regular_file(path, failed)) return;
  create_hard_link(canonical(path, failed), old, failed);
  if (failed) copy_file(path, old, failed);
  if (failed) throw Error::System("keep the earlier profile as", old.string(), failed.value());
}

}  // namespace

Output::Output(const std::string& name, std::string_view program) {
  std::filesystem::path path = name;
  std::error_code absent;
  if (!path.has_filename() || is_directory(path, absent)) {
    if (program.empty()) Fail(ErrorCode::kBadRequest, "--from needs -o NAME");
    path /= FileNameOf(program);
  }
  if (path.extension() != kRecordedExtension) path += kRecordedExtension;
  const std::filesystem::path directory = path.has_parent_path() ? path.parent_path() : ".";
  if (access((directory / "").c_str(), W_OK | X_OK) != 0) {
    Fail(ErrorCode::kSystem, "{}; give another place with -o",
         Error::System("write to", directory.string(), errno).what());
  }
  path_ = path;
  earlier_ = FileStamp::Of(path_);
}

void Output::Write(const RecordedFiles& files) const {
  // After a snapshot, the file there is this recording's own.
  const std::optional<FileStamp> present = FileStamp::Of(path_);
  if (present && present->is_regular && earlier_ && present->inode == earlier_->inode &&
      present->modified_ns == earlier_->modified_ns) {
    KeepAsOld(SymbolsPathOf(path_));
    KeepAsOld(path_);
  }
  WriteBoth(path_, files);
}

std::string Output::WriteNumbered(const RecordedFiles& files) const {
  const std::filesystem::path stem = std::filesystem::path(path_).replace_extension();
  const std::string start = stem.filename().string() + "-";
  std::uint64_t last = 0;
  for (const auto& entry : std::filesystem::directory_iterator(stem.has_parent_path() ? stem.parent_path() : ".")) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() != kRecordedExtension || !name.starts_with(start)) continue;
    last = std::max<std::uint64_t>(last, ParseWhole<std::uint32_t>(name.substr(start.size())).value_or(0));
  }
  std::string path = fmt::format("{}-{:04}{}", stem.string(), last + 1, kRecordedExtension);
  WriteBoth(path, files);
  return path;
}

std::string KeepInFolder(const RecordedFiles& files) {
  std::string folder = std::filesystem::temp_directory_path() / "memprofd-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw Error::System("create", folder, errno);
  try {
    WriteBoth(KeptProfileIn(folder), files);
  } catch (const Error&) {
    RemoveKeptFolder(folder);
    throw;
  }
  return folder;
}

RecordedFiles ReadKeptFolder(const std::string& folder) {
  const std::string profile = KeptProfileIn(folder);
  if (!FileStamp::Of(profile)) {
    Fail(ErrorCode::kUnsupported, "{} is not a folder that a recording kept; give the one that its message named",
         folder);
  }
  return {std::string(MappedFile(profile, {}).bytes()), std::string(MappedFile(SymbolsPathOf(profile), {}).bytes())};
}

void RemoveKeptFolder(const std::string& folder) {
  const std::string profile = KeptProfileIn(folder);
  std::error_code ignored;
  for (const std::string& path : {profile, SymbolsPathOf(profile), folder}) std::filesystem::remove(path, ignored);
}

}  // namespace memprofd::record

#include "core/format/file_kind.h"

#include <array>
#include <utility>

#include "core/base/advice.h"
#include "core/base/text.h"
#include "core/format/layout.h"

namespace memprofd {
namespace {

constexpr std::size_t kSniffedBytes = 4096;
constexpr std::size_t kMaxLeadingLogBytes = 64 << 20;
constexpr std::string_view kRawSignature = "\x81rforpm\xff";

constexpr std::array<std::pair<std::string_view, FileKind>, 10> kSignatures = {{
    {kRawSignature, FileKind::kRaw},
    {"\x81rforpl\xff", FileKind::kRawPgo},
    {"\x81Rforpl\xff", FileKind::kRawPgo},
    {"\x1f\x8b", FileKind::kGzip},
    {"\x28\xb5\x2f\xfd", FileKind::kOtherArchive},
    {"\3757zXZ", FileKind::kOtherArchive},
    {"BZh", FileKind::kOtherArchive},
    {"PK\3\4", FileKind::kOtherArchive},
    {"\177ELF", FileKind::kElf},
    {"version https://git-lfs", FileKind::kLfsPointer},
}};

constexpr std::array<std::pair<std::string_view, FileKind>, 6> kTelltaleWords = {{
    {"Memory allocation stack id", FileKind::kRuntimeText},
    {"Recorded MIBs", FileKind::kRuntimeText},
    {"HeapProfileRecords", FileKind::kYaml},
    {"DataAccessProfiles", FileKind::kYaml},
    {"MemprofProfile:", FileKind::kYaml},
    {"# MemProf summary", FileKind::kYaml},
}};

std::string RefusalText(FileKind kind) {
  switch (kind) {
    case FileKind::kRaw:
      return "this is a raw MemProf dump" + Advice(NextStep::kGiveProgramOfDump);
    case FileKind::kGzip:
      return "this is gzipped more than once; unpack it with gunzip";
    case FileKind::kOtherArchive:
      return "this is a compressed archive, and only gzip is unpacked automatically; unpack it first";
    case FileKind::kEmpty:
      return "the file is empty; check that the step that writes it has finished, then create it again";
    case FileKind::kIndexedPgo:
      return "this is a PGO or coverage profile without MemProf data; build with -fmemory-profile and use that run's "
             "memprof.profraw file";
    case FileKind::kRawPgo:
      return "this is a raw PGO or coverage profile, not a heap profile; build with -fmemory-profile and use that "
             "run's memprof.profraw file";
    case FileKind::kYaml:
      return "this is MemProf YAML; convert it with `llvm-profdata merge FILE -o app.memprofdata` (LLVM 20 or newer)";
    case FileKind::kRuntimeText:
      return "this is the MemProf runtime's text output; run the program again without print_text in MEMPROF_OPTIONS";
    case FileKind::kRuntimeLog:
      return "this is the MemProf runtime's log text, with no dump in reach; run the program again without verbosity "
             "and print_text in MEMPROF_OPTIONS, and let it exit normally";
    case FileKind::kLfsPointer:
      return "this is a Git LFS pointer, not the profile; fetch it with `git lfs pull`";
    case FileKind::kElf:
      return "this is an ELF executable, not a profile" + Advice(NextStep::kGiveAsBinary);
    case FileKind::kJson:
      return "this is JSON, not a profile" + Advice(NextStep::kNameProfileAndSymbols);
    case FileKind::kIndexed:
    case FileKind::kUnknown:
      break;
  }
  return "this is not a MemProf profile; give a .memprofdata file from `llvm-profdata merge`, or a raw dump";
}

}  // namespace

std::size_t LogTextLength(std::string_view bytes) {
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const bool is_layout = rest[0] == '\n' || rest[0] == '\r' || rest[0] == '\t' || rest[0] == '\x1b';
    const std::size_t length = is_layout ? 1 : PrintableLength(rest);
    if (length == 0) break;
    rest.remove_prefix(length);
  }
  return bytes.size() - rest.size();
}

FileKind Identify(std::string_view file) {
  if (file.empty()) return FileKind::kEmpty;
  if (file.size() >= sizeof kIndexedMagic && ByteCursor(file, "file").ReadU64() == kIndexedMagic) {
    // One that is cut before its version word counts as a damaged profile.
    if (file.size() < 2 * sizeof kIndexedMagic) return FileKind::kIndexed;
    const auto word = LoadUnaligned<std::uint64_t>(file.data() + sizeof kIndexedMagic);
    const bool has_memprof = static_cast<std::uint32_t>(word) >= kOldestContainerVersion && (word & kMemProfFlag) != 0;
    return has_memprof ? FileKind::kIndexed : FileKind::kIndexedPgo;
  }
  const std::string start(file.substr(0, kSniffedBytes));
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) return kind;
  }
  for (const auto& [words, kind] : kTelltaleWords) {
    if (start.find(words) != std::string::npos) return kind;
  }
  if (start.starts_with("---")) return FileKind::kYaml;
  if (start.starts_with('{')) return FileKind::kJson;
  if (file.substr(LogTextLength(file.substr(0, kMaxLeadingLogBytes))).starts_with(kRawSignature)) return FileKind::kRaw;
  return start.find("MemProfiler") != std::string::npos ? FileKind::kRuntimeLog : FileKind::kUnknown;
}

Error Refusal(FileKind kind) { return {ErrorCode::kUnsupported, RefusalText(kind)}; }

void RequireProfileStart(std::string_view start) {
  const FileKind kind = Identify(start);
  // A dump may yet follow the log.
  if (kind != FileKind::kIndexed && kind != FileKind::kRaw && kind != FileKind::kRuntimeLog) throw Refusal(kind);
}

}  // namespace memprofd

#include "core/binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cerrno>

#include "core/base/advice.h"
#include "core/format/file_kind.h"

namespace memprofd {
namespace {

constexpr std::size_t kCrcChunkBytes = 1 << 20;

void RequireElfMagic(const Descriptor& file, const std::string& path) {
  const std::optional<std::string> start = ReadUpTo(file, sizeof(Elf64_Ehdr));
  if (!start) throw Error::System("read", path, errno);
  const FileKind kind = Identify(*start);
  if (kind == FileKind::kElf) return;
  const bool is_profile = kind == FileKind::kIndexed || kind == FileKind::kRaw;
  Fail(ErrorCode::kUnsupported, "{}: this is not an ELF file{}", path,
       kind == FileKind::kJson    ? " but JSON" + Advice(NextStep::kGiveAsSymbolsFile)
       : is_profile               ? " but a profile; give the program that was profiled"
       : start->starts_with("#!") ? " but a script; give the program that it starts"
                                  : "; give the program that was profiled, built with -g");
}

constexpr GElf_Word kZstdCompression = 2;
// Real debug sections shrink to between a half and a twentieth.
constexpr std::uint64_t kMaxPackingRatio = 1024;

constexpr std::size_t kMaxMiniDebugInfoBytes = 1 << 30;

// Takes the section's data, which start with the compression header.
std::string UnpackZstd(const ElfFile& file, const Elf_Data& data, std::uint64_t size) {
  const std::size_t header_bytes = gelf_fsize(file.get(), ELF_T_CHDR, 1, EV_CURRENT);
  if (size / kMaxPackingRatio > data.d_size) file.FailDamaged("a compressed section claims an impossible size");
  std::string bytes(size, '\0');
  const char* const packed = static_cast<const char*>(data.d_buf) + header_bytes;
  if (ZSTD_decompress(bytes.data(), size, packed, data.d_size - header_bytes) != size) {
    file.FailDamaged("a compressed section is damaged");
  }
  return bytes;
}

// Empty if it is damaged or too large.
std::string UnpackXz(std::string_view packed) {
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret status = lzma_stream_decoder(&stream, kMaxMiniDebugInfoBytes, 0);
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  const std::size_t limit = std::min(kMaxMiniDebugInfoBytes, packed.size() * kMaxPackingRatio);
  std::string bytes;
  while (status == LZMA_OK && bytes.size() < limit) {
    bytes.resize(std::min(2 * bytes.size() + packed.size(), limit));
    stream.next_out = reinterpret_cast<std::uint8_t*>(bytes.data()) + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    status = lzma_code(&stream, LZMA_FINISH);
    if (stream.avail_out > 0) break;
  }
  bytes.resize(status == LZMA_STREAM_END ? stream.total_out : 0);
  return bytes;
}

void AppendFunctionSymbols(Elf* elf, std::vector<ElfSymbol>& symbols) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const bool is_imported = symbol.st_shndx == SHN_UNDEF;
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && !is_imported) continue;
      const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && *name != '\0')
        symbols.push_back({name, is_imported ? 0 : symbol.st_value, symbol.st_size});
    }
  }
}

}  // namespace

std::string BuildIdText(std::string_view build_id) { return boost::algorithm::hex_lower(std::string(build_id)); }

std::unique_ptr<ElfFile> ElfFile::OpenIfThere(const std::string& path) {
  if (!FileStamp::Of(path) || faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0) return nullptr;
  try {
    return std::make_unique<ElfFile>(path, Kind::kAny);
  } catch (const Error& error) {
    if (error.is_transient()) throw;
    return nullptr;
  }
}

ElfFile::ElfFile(std::string path, Kind kind)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (!file_.is_open()) throw Error::System("open", path_, errno);
  stamp_ = FileStamp::Of(file_);
  if (!stamp_.is_regular) {
    Fail(ErrorCode::kUnsupported, "{}: this is {}, not an ELF file; give the program that was profiled", path_,
         stamp_.is_directory ? "a directory" : "a pipe or a device");
  }
  RequireElfMagic(file_, path_);
  RequireWithinFile(0, sizeof(Elf64_Ehdr));

  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
  if (!elf_ || gelf_getehdr(get(), &header_) == nullptr) FailDamaged("its ELF header is damaged");
  if (kind == Kind::kLinked && !is_linked()) {
    Fail(ErrorCode::kUnsupported, "{}: this is an object, .dwo, .dwp or core file; give the linked program", path_);
  }
  RequireWithinFile(header_.e_phoff, std::uint64_t{header_.e_phnum} * header_.e_phentsize);
  RequireWithinFile(header_.e_shoff, std::uint64_t{header_.e_shnum} * header_.e_shentsize);
  ReadSectionHeaders();

  const void* id = nullptr;
  const ssize_t id_length = dwelf_elf_gnu_build_id(get(), &id);
  if (id_length > 0) build_id_.assign(static_cast<const char*>(id), static_cast<std::size_t>(id_length));
}

void ElfFile::ReadSectionHeaders() {
  std::size_t names = 0;
  if (elf_getshdrstrndx(get(), &names) != 0) FailDamaged("its section names are damaged");
  for (Section section{}; (section.handle = elf_nextscn(get(), section.handle)) != nullptr;) {
    if (gelf_getshdr(section.handle, &section.header) == nullptr) FailDamaged("a section header is damaged");
    if (section.header.sh_type == SHT_NOBITS || section.header.sh_type == SHT_NULL) continue;
    RequireWithinFile(section.header.sh_offset, section.header.sh_size);
    const char* name = elf_strptr(get(), names, section.header.sh_name);
    section.name = name == nullptr ? "" : name;
    section.is_gnu_compressed = section.name.starts_with(".zdebug_");
    if (section.is_gnu_compressed) section.name.erase(1, 1);
    sections_.push_back(section);
  }
}

std::filesystem::path ElfFile::RealDirectory() const {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path_, ignored), ignored).parent_path();
}

const ElfFile::Section* ElfFile::FindSection(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view ElfFile::SectionBytes(std::string_view name) const {
  const Section* const section = FindSection(name);
  return section == nullptr ? std::string_view() : BytesOf(*section);
}

std::string_view ElfFile::BytesOf(const Section& section) const {
  if (const auto known = section_bytes_.find(section.handle); known != section_bytes_.end()) return known->second;
  GElf_Chdr compression{};
  const bool is_compressed = (section.header.sh_flags & SHF_COMPRESSED) != 0;
  if (is_compressed && gelf_getchdr(section.handle, &compression) == nullptr) FailDamaged("a section cannot be read");
  // libelf knows zstd only from release 0.189.
  const bool is_zstd = compression.ch_type == kZstdCompression;
  if (section.is_gnu_compressed ? elf_compress_gnu(section.handle, 0, 0) < 0
                                : is_compressed && !is_zstd && elf_compress(section.handle, 0, 0) < 0) {
    FailDamaged("a compressed section is damaged");
  }
  const Elf_Data* const data = elf_getdata(section.handle, nullptr);
  if (data == nullptr || data->d_buf == nullptr) {
    if (section.header.sh_size > 0) FailDamaged("a section cannot be read");
    return {};
  }
  std::string_view bytes(static_cast<const char*>(data->d_buf), data->d_size);
  if (is_zstd) bytes = unpacked_.emplace_back(UnpackZstd(*this, *data, compression.ch_size));
  return section_bytes_[section.handle] = bytes;
}

std::uint64_t ElfFile::UnpackedSize(const Section& section) const {
  constexpr std::uint64_t kUsualPackingRatio = 5;
  const bool is_packed = section.is_gnu_compressed || (section.header.sh_flags & SHF_COMPRESSED) != 0;
  return section.header.sh_size * (is_packed ? kUsualPackingRatio : 1);
}

std::vector<GElf_Phdr> ElfFile::Segments() const {
  std::vector<GElf_Phdr> segments;
  for (GElf_Phdr segment; gelf_getphdr(get(), static_cast<int>(segments.size()), &segment) != nullptr;) {
    segments.push_back(segment);
  }
  return segments;
}

std::vector<ElfSymbol> ElfFile::FunctionSymbols() const {
  std::vector<ElfSymbol> symbols;
  AppendFunctionSymbols(get(), symbols);
  if (!mini_debug_info_ && FindSection(".gnu_debugdata") != nullptr) {
    std::string& image = unpacked_.emplace_back(UnpackXz(SectionBytes(".gnu_debugdata")));
    if (!image.empty()) mini_debug_info_.reset(elf_memory(image.data(), image.size()));
  }
  if (mini_debug_info_) AppendFunctionSymbols(mini_debug_info_.get(), symbols);
  return symbols;
}

std::uint32_t ElfFile::Crc32() const {
  std::vector<Bytef> chunk(kCrcChunkBytes);
  uLong crc = 0;
  off_t offset = 0;
  for (ssize_t length = 0; (length = pread(file_.get(), chunk.data(), chunk.size(), offset)) > 0; offset += length) {
    crc = crc32(crc, chunk.data(), static_cast<uInt>(length));
  }
  return static_cast<std::uint32_t>(crc);
}

void ElfFile::RequireUnchanged() const {
  const FileStamp now = FileStamp::Of(file_);
  if (now.size != stamp_.size || now.modified_ns != stamp_.modified_ns) {
    Fail(ErrorCode::kUnavailable, "{}: it changed while it was read; try again when the build has finished", path_);
  }
}

void ElfFile::FailDamaged(std::string_view problem) const {
  RequireUnchanged();
  Fail(ErrorCode::kCorrupt, "{}: {}; copy or build it again", path_, problem);
}

void ElfFile::RequireWithinFile(std::uint64_t offset, std::uint64_t length) const {
  if (offset > stamp_.size || length > stamp_.size - offset) {
    FailDamaged(
        fmt::format("it is cut short: it has {} bytes, but needs {} at offset {}", stamp_.size, length, offset));
  }
}

}  // namespace memprofd

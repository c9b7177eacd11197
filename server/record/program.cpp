#include "server/record/program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "core/binary/elf_file.h"
#include "server/runtime/recorder/protocol.h"

namespace memprofd::record {
namespace {

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The user's own value follows, and wins.
void Prepend(const char* name, const std::string& value) {
  const std::string present = Variable(name);
  setenv(name, (present.empty() ? value : value + ":" + present).c_str(), 1);
}

// Empty if it is not in PATH.
std::string FindProgramFile(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  std::istringstream directories(Variable("PATH"));
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string path = std::filesystem::path(directory) / name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

// Empty unless it is a regular file.
std::string StartOfFile(const std::string& path) {
  constexpr std::size_t kMaxInterpreterLineBytes = 256;
  return ReadFileStart(path, kMaxInterpreterLineBytes).value_or("");
}

// The loader then ignores LD_PRELOAD.
bool GainsPrivileges(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

std::filesystem::path FindRuntimeFile(std::string_view name) {
  const std::filesystem::path directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path installed = directory.parent_path() / "lib/memprofd";
  for (const std::filesystem::path& place : {directory, installed}) {
    if (exists(place / name)) return place / name;
  }
  Fail(ErrorCode::kSystem, "{} is in neither {} nor {}; it is built with memprofd on x86-64, so copy or install both",
       name, directory.string(), installed.string());
}

bool WantsRuntimeDump() { return Variable("MEMPROF_OPTIONS").find("log_path=") != std::string::npos; }

std::optional<std::string> WhyNotRecordable(const std::string& name) {
  std::string path = FindProgramFile(name);
  std::string subject = "it";
  if (const std::string start = StartOfFile(path); start.starts_with("#!")) {
    std::istringstream(start.substr(2)) >> path;
    subject = "its interpreter " + path;
  }
  if (GainsPrivileges(path)) {
    return subject +
           " is setuid, setgid or has capabilities, and so loads no recorder; record a plain copy, or run "
           "memprofd as the user that it becomes";
  }
  const std::unique_ptr<ElfFile> file = ElfFile::OpenIfThere(path);
  if (file == nullptr || !file->is_linked()) return std::nullopt;
  if (file->header().e_ident[EI_CLASS] != ELFCLASS64) return subject + " is a 32-bit program; build it for x86-64";
  if (file->header().e_machine != EM_X86_64) return subject + " is for another processor; build it for x86-64";
  // The loader itself may be run as a command.
  const bool is_loader = std::filesystem::path(path).filename().string().starts_with("ld");
  if (std::ranges::count(file->Segments(), PT_INTERP, &GElf_Phdr::p_type) == 0 &&
      !(is_loader && file->FindSection(".dynsym"))) {
    return subject + " is statically linked, and so loads no recorder; link it without -static";
  }
  if (file->SectionBytes(".interp").find("musl") != std::string_view::npos) {
    return subject + " uses musl, and the recorder needs glibc; build it with glibc";
  }
  return std::nullopt;
}

bool IsBareScript(const std::string& name) {
  const std::string start = StartOfFile(FindProgramFile(name));
  return !start.empty() && !start.starts_with("#!") && !start.starts_with(ELFMAG);
}

Program::Program(std::vector<std::string> command)
    : command_(std::move(command)), library_path_(FindRuntimeFile("libmemprofd-record.so")) {
  if (const std::optional<std::string> reason = WhyNotRecordable(name())) {
    Fail(ErrorCode::kUnsupported, "cannot record {}: {}", name(), *reason);
  }
  // LD_PRELOAD has no way to quote these.
  if (library_path_.find_first_of(" :$") != std::string::npos) {
    library_ = Descriptor(open(library_path_.c_str(), O_RDONLY | O_CLOEXEC));
    library_path_ = fmt::format("/proc/{}/fd/{}", getpid(), library_.get());
  }
}

int Program::Exec(const std::string& channel) const {
  setenv(recorder::kChannelVariable, channel.c_str(), 1);
  Prepend("LD_PRELOAD", library_path_);
  Prepend("ASAN_OPTIONS", recorder::kAsanOptions);
  Prepend("MEMPROF_OPTIONS", WantsRuntimeDump() ? recorder::kMemProfOptionsWithDump : recorder::kMemProfOptions);
  std::vector<char*> words(command_.size() + 1);
  std::ranges::transform(command_, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  execvp(words[0], words.data());
  return errno;
}

std::string Program::WhyNotStarted(int error_number) const {
  constexpr std::array<std::string_view, 6> kSourceExtensions = {".c", ".cc", ".cpp", ".cxx", ".C", ".rs"};
  const bool exists = access(name().c_str(), F_OK) == 0;
  std::string advice = "check its path";
  if (exists && std::ranges::count(kSourceExtensions, std::filesystem::path(name()).extension().string()) != 0) {
    advice = "it is a source file, so compile it and record the program";
  } else if (error_number == ENOENT && exists) {
    advice = FindProgramFile(name()).empty() ? "it is not in PATH, so write ./" + name()
                                             : "the interpreter that it names is missing";
  } else if (error_number == EACCES) {
    advice = "name a file that you may execute";
  }
  return fmt::format("{}; {}", Error::System("run", name(), error_number).what(), advice);
}

}  // namespace memprofd::record

#include "server/record/program.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "server/record/preload/board.h"

namespace memprofd::record {
namespace {

// The user's options come after these, and win. The runtime's own handlers would turn a crash into exit status 1.
constexpr std::string_view kRuntimeOptions = "malloc_context_size=255:handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
constexpr std::string_view kBuildAdvice = "compile and link it with clang and $(memprofd flags record)";

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// In the build tree, or installed.
std::filesystem::path FindLibrary() {
  const std::filesystem::path directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path installed = directory.parent_path() / "lib/memprofd";
  for (const std::filesystem::path& place : {directory, installed}) {
    if (exists(place / kLibraryName)) return place / kLibraryName;
  }
  Fail(ErrorCode::kSystem, "{} is in neither {} nor {}; it is built with memprofd on x86-64, so copy or install both",
       kLibraryName, directory.string(), installed.string());
}

}  // namespace

Program::Program(std::vector<std::string> command, const std::filesystem::path& shared_folder, bool slow_unwind)
    : command_(std::move(command)) {
  std::string library = FindLibrary();
  // LD_PRELOAD has no way to quote these.
  if (library.find_first_of(" :$") != std::string::npos) {
    library_ = Descriptor(open(library.c_str(), O_RDONLY | O_CLOEXEC));
    library = fmt::format("/proc/{}/fd/{}", getpid(), library_.get());
  }
  const std::string preloaded = Variable("LD_PRELOAD");
  const std::string options = Variable("MEMPROF_OPTIONS");
  const bool wants_own_dump = options.find("log_path=") != std::string::npos;
  variables_ = {
      {kFolderVariable, shared_folder},
      {"LD_PRELOAD", preloaded.empty() ? library : preloaded + ":" + library},
      {"MEMPROF_OPTIONS", fmt::format("{}{}:{}{}", kRuntimeOptions, wants_own_dump ? "" : ":dump_at_exit=0", options,
                                      slow_unwind ? ":fast_unwind_on_malloc=0" : "")},
  };
}

int Program::Exec() const {
  for (const auto& [name, value] : variables_) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words(command_.size() + 1);
  std::ranges::transform(command_, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  execvp(words[0], words.data());
  return errno;
}

std::string Program::FindFile() const {
  if (name().find('/') != std::string::npos) return name();
  std::istringstream directories(Variable("PATH"));
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string path = std::filesystem::path(directory) / name();
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

std::string Program::WhyNotStarted(int error_number) const {
  const bool exists = access(name().c_str(), F_OK) == 0;
  std::string advice = "check its path";
  if (error_number == ENOENT && exists) {
    advice =
        FindFile().empty() ? "it is not in PATH, so write ./" + name() : "the interpreter that it names is missing";
  } else if (error_number == EACCES) {
    advice = "name a file that you may execute";
  }
  return fmt::format("{}; {}", Error::System("run", name(), error_number).what(), advice);
}

std::string Program::WhyNotRecorded() const {
  const std::unique_ptr<ElfFile> file = ElfFile::OpenIfThere(FindFile());
  if (file == nullptr || !file->is_linked()) {
    return fmt::format(
        "{} started no instrumented program; build that with clang and $(memprofd flags record), and have the script "
        "keep LD_PRELOAD and {}",
        name(), kFolderVariable);
  }
  if (std::ranges::count(file->Segments(), PT_INTERP, &GElf_Phdr::p_type) == 0) {
    return fmt::format("{} is statically linked, which MemProf does not support; {}, without -static", name(),
                       kBuildAdvice);
  }
  if (!IsInstrumented(*file)) {
    return fmt::format("{} is not instrumented, and started no program that is; {}", name(), kBuildAdvice);
  }
  return fmt::format(
      "{} is instrumented, but could not be recorded; it has to start, to be neither setuid nor setcap, and to export "
      "the runtime's __memprof_* and __sanitizer_* symbols",
      name());
}

bool IsInstrumented(const ElfFile& file) {
  return file.SectionBytes(".dynstr").find("__memprof_init") != std::string_view::npos ||
         std::ranges::count(file.FunctionSymbols(), "__memprof_init", &ElfSymbol::name) != 0;
}

}  // namespace memprofd::record

#include "server/cli/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "core/base/error.h"
#include "server/record/program.h"

namespace memprofd {
namespace {

// The level of optimisation is the user's, at every step.
// For compiling and for linking, so neither step's flags may trip -Werror in the other. Frames are made from DWARF. A
// raw dump needs frame pointers and a build id, and a tail call leaves no frame. Fortified copies and gathered loads
// would count no accesses.
constexpr std::string_view kRecordFlags =
    "-fmemory-profile -g -fdebug-info-for-profiling -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
    "-fno-optimize-sibling-calls --start-no-unused-arguments -Wp,-U_FORTIFY_SOURCE -mno-gather -mno-scatter "
    "-mllvm -simplifycfg-sink-common=false -Wl,--build-id {}--end-no-unused-arguments";

constexpr const char* kFieldFlags = "-mllvm -memprof-histogram -mllvm -memprof-use-callbacks ";

// A shell splits a path with blanks, and the compiler one with commas.
bool SuitsFlags(const std::string& path) { return path.find_first_of(" \t\n,*?[") == std::string::npos; }

// Ours are weak, so a program may have an `operator new` of its own. Otherwise the runtime's have to do.
std::string OwnOperatorsFlags() {
  const std::string path = record::FindRuntimeFile("memprofd-new.o");
  return SuitsFlags(path) ? fmt::format("-fno-sanitize-link-c++-runtime -Wl,{} ", path) : "";
}

// By the library's whole name, which needs no development package.
std::string JemallocFlags() {
  const std::string path = record::FindRuntimeFile("memprofd-hotcold.o");
  if (!SuitsFlags(path)) {
    Fail(ErrorCode::kUnsupported,
         "a shell would split the path '{}'; leave out --allocator, and add that path in quotes and "
         "-l:libjemalloc.so.2 to the link",
         path);
  }
  return fmt::format("-Wl,{} -l:libjemalloc.so.2", path);
}

// Google's TCMalloc takes a hint as cold only below 1, which is LLVM's value.
constexpr std::string_view kColdIsZero = "-cold-new-hint-value=0";

// Calls that the optimiser sinks into one lose their line, and can no longer lead to different clones. Recording has
// this flag for the first reason.
constexpr std::string_view kKeepCallsApart = "-simplifycfg-sink-common=false";

// Build systems repeat these at the link.
std::string CompileFlags(const FlagsOptions& options) {
  std::vector<std::string_view> passed = {kKeepCallsApart};
  // With LTO, hinting this early would fix "ambiguous" before the link can clone.
  if (options.lto == "none") passed = {"-optimize-hot-cold-new", "-optimize-existing-hot-cold-new"};
  if (options.lto == "none" && options.allocator == "tcmalloc") passed.push_back(kColdIsZero);
  if (!options.no_reports) passed.insert(passed.end(), {"-memprof-print-match-info", "-memprof-report-hinted-sizes"});
  std::string flags = "-g -fdebug-info-for-profiling";
  if (options.lto != "none") flags += " -flto=" + options.lto;
  return fmt::format("{} --start-no-unused-arguments -mllvm {} --end-no-unused-arguments", flags,
                     fmt::join(passed, " -mllvm "));
}

std::string LinkFlags(const FlagsOptions& options) {
  std::string allocator = options.allocator == "jemalloc" ? JemallocFlags() : "";
  if (options.lto == "none") return allocator;
  std::vector<std::string_view> passed = {"-enable-memprof-context-disambiguation", "-supports-hot-cold-new",
                                          "-optimize-hot-cold-new", kKeepCallsApart};
  // Full LTO clones after it has hinted.
  if (options.lto == "full") passed.emplace_back("-optimize-existing-hot-cold-new");
  if (options.allocator == "tcmalloc") passed.push_back(kColdIsZero);
  if (!options.no_reports) passed.emplace_back("-memprof-report-hinted-sizes");
  return fmt::format("-flto={} -fuse-ld=lld -Wl,-mllvm,{}{}{}", options.lto, fmt::join(passed, " -Wl,-mllvm,"),
                     allocator.empty() ? "" : " ", allocator);
}

}  // namespace

void RunFlags(const FlagsOptions& options) {
  if (options.step == "record") {
    const std::string more = (options.counts_fields ? kFieldFlags : "") + OwnOperatorsFlags();
    return fmt::print("{}\n", fmt::format(kRecordFlags, more));
  }
  fmt::print("{}\n", options.step == "compile" ? CompileFlags(options) : LinkFlags(options));
}

}  // namespace memprofd

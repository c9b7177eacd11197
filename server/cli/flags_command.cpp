#include "server/cli/commands.h"

#include <fmt/core.h>

#include <string_view>

namespace memprofd {
namespace {

// For compiling and for linking, so the linker's flag must not trip -Werror. The level of optimisation is the user's.
constexpr std::string_view kRecordFlags =
    "-fmemory-profile -g -fdebug-info-for-profiling -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
    "-fno-optimize-sibling-calls --start-no-unused-arguments -Wl,--build-id --end-no-unused-arguments";

}  // namespace

void RunFlags(const FlagsOptions& /*options*/) { fmt::print("{}\n", kRecordFlags); }

}  // namespace memprofd

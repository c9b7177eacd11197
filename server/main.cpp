#include <string_view>

#include "server/cli/command_line.h"
#include "server/record/supervisor.h"

namespace {

// Runs before the libraries' constructors, since a script may ask for a snapshot as soon as it has started `record`.
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_start)(int, char**, char**) =
    [](int count, char** words, char** /*environment*/) {
      if (count > 1 && std::string_view(words[1]) == "record") memprofd::record::Supervisor::BlockSnapshotSignal();
    };

}  // namespace

int main(int argc, char** argv) { return memprofd::RunCommandLine({argv + 1, argv + argc}); }

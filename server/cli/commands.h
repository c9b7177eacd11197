#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "server/cli/local_api.h"
#include "server/cli/tables.h"

// What each command does once its arguments are parsed.
namespace memprofd {

// `memprofd serve`. Returns after SIGINT or SIGTERM.
void RunServe(const Settings& settings);

// `memprofd get`: writes the body of one request to standard output, as a table where that is a terminal and the
// answer is a ranking. A problem document goes there too, and its detail is thrown.
void RunGet(const std::string& target, const Settings& settings);

// A command that prints the typed result of the route of its own name. Its flags are that route's parameters.
struct TableCommand {
  enum Profiles { kOne, kOneAndType, kBaseAndNew, kSeries };

  std::string_view name;
  std::string_view summary;
  std::string (*write)(Call&, const TableOptions&);
  Profiles takes = kOne;
  std::string_view default_by;
  bool shows_names = true;
  bool takes_stacks = false;
};
std::span<const TableCommand> TableCommands();

void RunTable(const TableCommand& command, RouteParameters parameters, const TableOptions& options, Settings settings);

struct BudgetOptions {
  std::string file;
  BaseOptions comparison;
  std::string format = "text";  // Or "markdown" or "json".
};

// `memprofd budget`. Gives the exit status, which is 3 if a budget is exceeded.
int RunBudget(const BudgetOptions& options, Settings settings);

struct ReportOptions {
  std::string output = "report.html";  // "-" for standard output.
  BaseOptions comparison;
};

// `memprofd report`: one HTML file that needs no daemon.
void RunReport(const ReportOptions& options, Settings settings);

// `memprofd check`: reads a whole profile. It prints one line for a sound one; otherwise it logs each problem with
// its offset, and throws.
void RunCheck(const Settings& settings);

// `memprofd symbols`: writes the names and lines that one profile needs, and says how well the binaries fit.
// An empty `output` means NAME.symbols.json beside the profile.
void RunSymbols(const Settings& settings, const std::string& output);

struct MergeOptions {
  std::vector<std::string> inputs;  // Raw dumps and indexed profiles, gzipped or not.
  std::string output;
  std::optional<int> version;         // 0 to 4. By default 3, or 4 when an input needs it.
  std::optional<std::string> schema;  // "full" or "hot-cold". By default the fields that all inputs share.
  bool for_compiler = false;          // With the thresholds of the settings.
};

// `memprofd merge`. Names on standard error whatever the output does not hold. On failure the output is untouched.
void RunMerge(const MergeOptions& options, const Settings& settings);

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;  // NAME, with or without ".memprofdata", or a directory. By default the program's name.
  std::string every;   // How often to take a snapshot, if at all.
  bool keeps_snapshots = false;
  bool slow_unwind = false;
  std::string folder;  // In place of a command: what a recording left behind that could not write its profile.
};

// `memprofd record`. Gives the program's exit status, or 1 in place of 0 if no profile was written. If a signal ended
// the program, it ends this process too.
int RunRecord(const RecordOptions& options, const Settings& settings);

struct FlagsOptions {
  std::string step;          // "record", "compile" or "link".
  std::string lto = "thin";  // Or "full" or "none".
  std::string allocator;     // "jemalloc", "tcmalloc" or none.
  bool counts_fields = false;
  bool no_reports = false;
};

// `memprofd flags`: prints clang's flags for one step, on one line.
void RunFlags(const FlagsOptions& options);

struct LspOptions {
  std::string server;
  std::string token_file;
  std::string profile;
  std::string metric;
  bool omits_diagnostics = false;
  // Whether the command line has this flag or argument, as opposed to a variable, a file or the default.
  std::function<bool(const std::string& name)> is_given;
};

// `memprofd lsp`: a language server on standard input and output. Gives the exit status.
int RunLsp(const LspOptions& options, const Settings& settings);

}  // namespace memprofd

#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "config/values.h"
#include "server/cli/tables.h"

namespace memprofd {
namespace {

void NameBothSides(RouteParameters& parameters, Settings& settings) {
  if (settings.profiles.size() != 2) {
    Fail(ErrorCode::kBadRequest, "diff takes two profiles, as in 'memprofd diff before.memprofdata after.memprofdata'");
  }
  const std::string base = settings.profiles[0];
  settings.profiles.erase(settings.profiles.begin());
  const Sides sides = ServeSides(base, settings);
  parameters["base"] = sides.base.name;
  parameters["profile"] = sides.current.name;
}

void TakeType(RouteParameters& parameters, Settings& settings) {
  if (settings.profiles.size() != 2) {
    Fail(ErrorCode::kBadRequest,
         "layout takes a profile and a type, as in 'memprofd layout app.memprofdata Session'; "
         "'memprofd top --by type' lists the types");
  }
  parameters["data_type"] = settings.profiles.back();
  settings.profiles.pop_back();
}

// Each night's folder has the same file names. With the folder before them they differ, and sort by date.
void NameByFolders(std::vector<std::string>& arguments) {
  std::map<std::string, std::vector<std::string*>> by_name;  // Directories are under "".
  for (std::string& argument : arguments) {
    if (argument.empty() || !config::SplitAssignment(argument).name.empty()) continue;
    const bool is_directory = FileStamp::Of(argument).value_or(FileStamp()).is_directory;
    by_name[is_directory ? "" : ProfileName(argument)].push_back(&argument);
  }
  for (const auto& [name, same_name] : by_name) {
    if (same_name.size() == 1) continue;
    for (std::string* argument : same_name) {
      std::filesystem::path path = *argument;
      std::string label = name.empty() ? (path / "").parent_path() : path.replace_filename(name);
      std::ranges::replace(label, '=', '-');
      argument->insert(0, label + '=');
    }
  }
}

}  // namespace

std::span<const TableCommand> TableCommands() {
  static constexpr auto kCommands = std::to_array<TableCommand>({
      {.name = "summary", .summary = "Show a profile's totals", .write = SummaryTable, .shows_names = false},
      {.name = "top",
       .summary = "Show the functions, lines, files or types that weigh most",
       .write = TopTable,
       .takes_stacks = true},
      {"timeline", "Draw the heap over time, and its largest lines", TimelineTable, TableCommand::kOne, "line"},
      {.name = "findings",
       .summary = "Show the few lines that are worth changing",
       .write = FindingsTable,
       .takes_stacks = true},
      {"layout", "Show a type's members, padding and accesses", LayoutTable, TableCommand::kOneAndType},
      // By line, since in C++ most sites are one line of the standard library.
      {"hints", "Show what the compiler can hint as cold, and what a build did", HintsTable, TableCommand::kOne,
       "line"},
      {.name = "diff",
       .summary = "Show what changed from BASE to NEW",
       .write = DiffTable,
       .takes = TableCommand::kBaseAndNew,
       .takes_stacks = true},
      {"trend", "Show totals over many profiles, and the places that changed most", TrendTable, TableCommand::kSeries,
       "function"},
  });
  return kCommands;
}

void RunTable(const TableCommand& command, RouteParameters parameters, const TableOptions& options, Settings settings) {
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd {} app.memprofdata'", command.name);
  }
  if (command.takes == TableCommand::kBaseAndNew) NameBothSides(parameters, settings);
  if (command.takes == TableCommand::kOneAndType && parameters["data_type"].empty()) TakeType(parameters, settings);
  if (command.takes == TableCommand::kSeries) NameByFolders(settings.profiles);
  if (parameters["by"].empty()) parameters["by"] = command.default_by;
  std::vector<std::string> warnings;  // They are given only with a table.
  LocalApi api(std::move(settings), {.on_warning = [&](const std::string& warning) { warnings.push_back(warning); }});
  const std::string table =
      api.Run({fmt::format("/{}", command.name), parameters}, [&](Call& call) { return command.write(call, options); });
  if (command.shows_names) api.WarnOfMissingNames();
  if (command.takes == TableCommand::kOne && api.catalog().size() > 1 && parameters["profile"].empty()) {
    spdlog::warn("this shows only '{}' of {} profiles; pick one with --profile, or add them up with 'memprofd merge'",
                 api.catalog().default_name(), api.catalog().size());
  }
  for (const std::string& warning : warnings) spdlog::warn("{}", warning);
  WriteOut(table);
}

}  // namespace memprofd

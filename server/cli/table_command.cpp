#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "config/values.h"
#include "server/cli/answer_tables.h"

namespace memprofd {
namespace {

void NameBothSides(RouteParameters& parameters, Settings& settings) {
  if (settings.profiles.size() != 2) {
    Fail(ErrorCode::kBadRequest, "diff takes two profiles, as in 'memprofd diff before.memprofdata after.memprofdata'");
  }
  const std::string base = settings.profiles[0];
  settings.profiles.erase(settings.profiles.begin());
  const Sides sides = ServeSides(base, settings);
  parameters["base"] = sides.base;
  parameters["profile"] = sides.profile;
}

// Each night's folder has the same file names. With the folder before them they differ, and sort by date.
void NameByFolders(std::vector<std::string>& arguments) {
  std::map<std::string, std::vector<std::string*>> by_name;  // Directories are under "".
  for (std::string& argument : arguments) {
    if (argument.empty() || !config::SplitAssignment(argument).name.empty()) continue;
    const bool is_directory = FileStamp::Of(argument).value_or(FileStamp()).is_directory;
    by_name[is_directory ? "" : ProfileName(argument)].push_back(&argument);
  }
  for (const auto& [name, namesakes] : by_name) {
    if (namesakes.size() == 1) continue;
    for (std::string* argument : namesakes) {
      std::filesystem::path path = *argument;
      std::string label = name.empty() ? (path / "").parent_path() : path.replace_filename(name);
      std::ranges::replace(label, '=', '-');
      argument->insert(0, label + '=');
    }
  }
}

}  // namespace

std::span<const TableCommand> TableCommands() {
  static constexpr std::array kCommands = {
      TableCommand{"summary", "Show a profile's totals", SummaryTable},
      TableCommand{"top", "Show the functions, lines or files that weigh most", RankingTable},
      TableCommand{"findings", "Show the few lines that are worth changing", FindingsTable},
      TableCommand{"hints", "Show what the compiler can hint as cold, and what a build did", HintsTable},
      TableCommand{"diff", "Show what changed from BASE to NEW", RankingTable},
      TableCommand{"trend", "Show totals over many profiles, and the places that changed most", TrendTable},
  };
  return kCommands;
}

void RunTable(std::string_view command, RouteParameters parameters, Settings settings) {
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd {} app.memprofdata'", command);
  }
  if (command == "diff") NameBothSides(parameters, settings);
  if (command == "trend") NameByFolders(settings.profiles);
  // In C++, most sites are one line of the standard library.
  if (command == "hints" && parameters["by"].empty()) parameters["by"] = "line";
  if (command == "trend" && parameters["by"].empty()) parameters["by"] = "function";
  LocalApi api(std::move(settings));
  nlohmann::json answer = api.Ask(fmt::format("/{}", command), parameters);
  // A table that is empty has to know whether it is about everything.
  const auto is_filter = [](const auto& parameter) {
    const auto& [name, value] = parameter;
    return !value.empty() && (name == "focus" || name == "ignore" || name == "type" || name.starts_with("min_") ||
                              name.starts_with("max_"));
  };
  answer["is_filtered"] = std::ranges::any_of(parameters, is_filter);
  answer["is_first_page"] = parameters["offset"].find_first_not_of('0') == std::string::npos;
  if (command != "summary") api.WarnOfMissingNames();
  if (command != "trend" && api.catalog().size() > 1 && parameters["profile"].empty()) {
    spdlog::warn("this shows only '{}' of {} profiles; pick one with --profile, or add them up with 'memprofd merge'",
                 answer["profile"].get<std::string>(), api.catalog().size());
  }
  for (const std::string& warning : answer.value("warnings", std::vector<std::string>())) spdlog::warn("{}", warning);
  WriteOut(std::ranges::find(TableCommands(), command, &TableCommand::name)->render(answer));
}

}  // namespace memprofd

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/compare/budget.h"

namespace memprofd::config {

struct Sources {
  std::string config_file;                                             // From --config.
  std::map<std::string, std::vector<std::string>, std::less<>> flags;  // By key. An empty list is a flag not given.
  std::map<std::string, std::string> environment;
};

std::map<std::string, std::string> ProcessEnvironment();

// Flags win over variables, and those over the file. A list is taken whole from the first of them that has it.
// Errors name the flag, the variable or the line.
Settings LoadSettings(const Sources& sources);

// A message for each variable that is nearly the name of a setting. Other unknown ones may be someone else's.
std::vector<std::string> MisspeltVariables(const Sources& sources);

// Sets what a TOML file names. Relative paths in it start at the file's directory. Throws kSystem if it cannot be
// read, and kBadRequest with the file and the line for anything wrong inside.
void ApplyConfigFile(const std::string& path, Settings& settings);

// One or more, in the file's order. Throws as ApplyConfigFile does.
std::vector<Budget> ReadBudgetFile(const std::string& path);

}  // namespace memprofd::config

#pragma once

#include <string>
#include <vector>

#include "core/compare/budget.h"

namespace memprofd::config {

// One or more, in the file's order. Throws as ApplyConfigFile does.
std::vector<Budget> ReadBudgetFile(const std::string& path);

}  // namespace memprofd::config

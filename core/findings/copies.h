#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/query/context_view.h"

namespace memprofd {

// The class, if the function is its copy constructor or copy assignment, and otherwise nothing.
std::string_view CopiedTypeOf(const FunctionSymbol* symbol);

// The copy functions that have all their frames on their first line, as those do that the compiler makes. There is
// nothing to change on that line, so findings go to the line that copies. Ascending.
std::vector<Guid> FindImplicitCopies(const Question& question);

// The expressions for `hide` that match these functions.
std::vector<std::string> ExpressionsFor(std::span<const Guid> functions);
// The same question, with these functions hidden too.
Question Hiding(Question question, std::span<const Guid> functions);

}  // namespace memprofd

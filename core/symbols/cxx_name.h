#pragma once

#include <string>
#include <string_view>

namespace memprofd {

// A function's name as a demangler prints it or a person types it, taken apart. ABI tags are dropped.
struct NameParts {
  std::string qualified;   // Without return type and parameters.
  std::string short_name;  // Also without template arguments, and the parameters of enclosing functions.
  std::string parameters;  // With their parentheses; empty when there is no list.
  std::string qualifiers;  // Such as " const &".
};

// Any text is accepted, in time that follows its length.
NameParts SplitName(std::string_view name);

// Without spaces, and without the namespaces that people leave out: anonymous ones, __cxx11 and __1.
std::string NameKey(std::string_view name);

// As the explorer prints it.
std::string WithoutAnonymousScopes(std::string_view name);

// What follows the last "::" of a short name.
std::string_view LastComponent(std::string_view short_name);

// These two take a linkage name.

// Whether it is a C++ name that means one function in the whole program, however many copies of that there are.
bool IsSharedSymbol(std::string_view symbol);
// Whether it is of the standard library or the compiler, and so in most programs.
bool IsStandardSymbol(std::string_view symbol);

}  // namespace memprofd

#pragma once

#include <string>
#include <string_view>

#include "core/symbols/data_type.h"

namespace memprofd {

// One spelling for g++, clang and the demangler: without inline and anonymous namespaces and the standard library's
// default arguments, so `std::__cxx11::basic_string<char, …>` is `std::string`. Any text is accepted.
std::string SimpleTypeName(std::string_view name);

// Sets the name and the role. A container's storage is named for what it holds, as `std::map<int, Account> node`.
void NameType(DataType& type, std::string_view qualified_name);

}  // namespace memprofd

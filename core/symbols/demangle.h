#pragma once

#include <cstddef>
#include <string>

namespace memprofd {

// A few hundred bytes of back-references can stand for a name of any length.
inline constexpr std::size_t kMaxDemangledBytes = 64 << 10;

struct DemangledName {
  std::string name;
  std::string short_name;
};

// A function's name as DWARF has it. Either part may be unknown, and is then empty.
struct SourceName {
  std::string own;    // "put<int>"
  std::string scope;  // "n::Box<char>::"
};

// A symbol that is neither a C++ nor a Rust name stays as it is. Where the demangler fails, the name is made of
// `source` and the start of the symbol, and what is missing is shown as "<...>" and "(...)".
DemangledName Demangle(const std::string& symbol, const SourceName& source = {});

// Whether `Demangle` can do without the source name.
bool IsReadable(const std::string& symbol);

}  // namespace memprofd

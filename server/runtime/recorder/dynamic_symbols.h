#pragma once

// Looks symbols up in the loaded modules, and redirects them. `dlsym` would allocate, and change what `dlerror` says.

#include <initializer_list>
#include <string_view>

#include "server/runtime/recorder/system.h"

namespace memprofd::recorder {

struct Symbol {
  const link_map* module = nullptr;
  Address address = 0;  // 0 if it was not found.
  std::uint64_t size = 0;

  explicit operator bool() const { return address != 0; }
  AddressRange range() const { return {address, address + size}; }
};

const link_map* ModuleAt(Address address);
const link_map* ProgramModule();
const link_map* RecorderModule();
const link_map* LibcModule();

Symbol FindExport(const link_map* module, std::string_view name);
// The definition that the program gets.
Symbol FindFirstExport(std::string_view name);
// The one that it would get if this library did not define the name.
Symbol FindNextExport(std::string_view name);

struct WantedSymbol {
  std::string_view name;
  Symbol* found;
};
// Reads the program's file for symbols that it does not export. Those that are found already are left alone.
void FindInProgramFile(std::initializer_list<WantedSymbol> wanted);

// Makes the look-ups still to come that end in `module` give `replacement`.
void RedirectExport(const link_map* module, std::string_view name, Address replacement);
// Changes the references to `name` that the loader has already bound to `original`.
void RedirectReferences(std::string_view name, Address original, Address replacement);
// Makes a function return at once.
void DisableFunction(Address function);
// Makes a function jump to another at once. It has at least 16 bytes, and is aligned to them.
void ReplaceFunction(Address function, Address replacement);

}  // namespace memprofd::recorder

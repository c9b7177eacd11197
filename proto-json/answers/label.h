#pragma once

#include <string>

#include "core/symbols/symbol_table.h"

namespace memprofd {

// What graphs call a function: its short name, or its GUID while it is unresolved.
inline std::string LabelOf(Guid guid, const FunctionSymbol* symbol) {
  return symbol != nullptr && !symbol->short_name.empty() ? symbol->short_name : Hex(guid);
}

}  // namespace memprofd

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/symbols/symbol_table.h"

namespace memprofd {

inline constexpr std::size_t kMaxNameCandidates = 100;

// A function's whole name, in any form that memprofd prints: the linkage name, the demangled one, or a label by which
// the explorer tells overloads and template instances apart (server/ui/widgets/places.js). Such a label is the
// demangled name without `std::` and default template arguments, "SHORT …END" with only the end of that, or "SHORT
// GUID".
class PrintedName {
 public:
  explicit PrintedName(std::string_view text = {});

  const std::string& text() const { return text_; }
  bool Denotes(const FunctionSymbol& function) const;

 private:
  std::string text_;
  std::optional<Guid> guid_;
  std::optional<std::string> short_key_;  // Of SHORT, before an ellipsis.
  std::string key_;
};

// Takes a linkage name, or a qualified name with or without return type, template arguments and parameters. Spacing,
// ABI tags, and anonymous and standard inline namespaces do not matter, though the closest spelling wins.
// Throws kAmbiguous with candidates, or kNotFound with a few suggestions.
Guid FindFunction(const SymbolTable& symbols, std::string_view name);

// The functions with `text` in their name, short name or linkage name, whatever its case, and with or without
// anonymous namespaces, and those that it denotes as a PrintedName. By GUID.
std::vector<Guid> SearchFunctions(const SymbolTable& symbols, std::string_view text);

// Puts the likeliest of those first: a match in the short name before others, the program's own functions before the
// standard library's, a whole name before a part, and a short name before a long one.
void RankMatches(const SymbolTable& symbols, std::string_view text, std::vector<Guid>& matches);

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/symbols/symbol_table.h"

// Finds compiled functions in a text that may have changed since. The evidence is that a function's name stands on its
// first line, and that a token starts at each of its positions. Lines count from 1.
namespace memprofd {

struct CompiledFunction {
  std::string_view short_name;
  std::uint32_t line = 0;
  std::span<const Position> positions;  // Sorted.
};

struct FunctionPlace {
  enum class Kind {
    kInPlace,  // Or there is nothing to tell by.
    kMoved,    // As a whole.
    kEdited,   // Its lines are a best guess.
    kLost,
  };

  Kind kind = Kind::kLost;
  std::uint32_t line = 0;
  std::map<std::uint32_t, std::uint32_t> edited_lines;  // By line offset: those that were found.
  bool is_named = false;                                // Whether its definition has to spell out its name.
  bool is_mentioned = false;                            // Whether the text has that name anywhere.

  std::optional<std::uint32_t> LineAt(std::uint32_t line_offset) const;
};

// `functions` is in the order of their lines. Each is looked for in a bounded number of places.
std::vector<FunctionPlace> PlaceFunctions(std::span<const CompiledFunction> functions, std::string_view text);

// Whether nothing shows that the text has changed since these functions of one file were compiled.
bool AreInPlace(std::span<const FunctionSymbol* const> functions, std::string_view text);

}  // namespace memprofd

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/query/top.h"

// The pieces of a table for people.
namespace memprofd {

using TableRow = std::vector<std::string>;

inline constexpr std::string_view kHeldFootnote = "held~ is size times lifetime, an estimate.\n";

// An absent figure is "-".
std::string Cell(std::optional<std::uint64_t> figure, Unit unit);
std::string ChangeCell(std::int64_t change, Unit unit);
// The function, line or file of a row. `symbol` may be null.
std::string PlaceCell(const Place& place, GroupBy by, const FunctionSymbol* symbol);
// What follows it in a comparison, if anything.
std::string MatchNote(bool is_removed, bool is_unsure);
// For the sentence that stands for an empty table, which is about everything only without a filter.
std::string_view FilterClause(const Filter& filter);

// Figures align right; the last column is text. All rows have the same length.
std::string Aligned(const std::vector<TableRow>& rows);

// Adds the `count` largest call stacks of a place below the last of the `rows`, in its last column. A stack has a line
// for its figure, and one for each visible frame, innermost first.
void AddStackRows(std::vector<TableRow>& rows, const Question& question, const Place& place, const Ranking& ranking,
                  std::size_t count);

}  // namespace memprofd

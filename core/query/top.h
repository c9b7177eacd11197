#pragma once

#include <compare>
#include <string_view>
#include <vector>

#include "core/query/context_view.h"
#include "core/query/paging.h"

namespace memprofd {

enum class GroupBy { kFunction, kLine, kFile, kType };

// Rows by file or by type have a name, and no function.
constexpr bool IsByName(GroupBy by) { return by == GroupBy::kFile || by == GroupBy::kType; }

// A function, a line of one, a file or a type; what the grouping does not use stays empty. It means the same in any
// profile, so two can be compared.
struct Place {
  Guid guid{};
  std::uint32_t line_offset = 0;
  std::string_view name;  // A file's path or a type's name. Empty for the unknown one.

  friend auto operator<=>(const Place&, const Place&) = default;
};

struct PlaceRow {
  Place place;
  SelfAndTotal totals;
};

struct Ranking {
  GroupBy by = GroupBy::kFunction;  // kFile and kType need names.
  Scope scope = Scope::kSelf;
  Metric metric = Metric::kTotalSize;
};

struct Breakdown {
  Totals totals;               // Of all contexts that pass the filter: the rows' self totals and `unattributed`.
  Totals unattributed;         // Those stored without any frame.
  std::vector<PlaceRow> rows;  // The places with a context in the ranking's scope, in no order.
};

struct RankedPlaces {
  Totals totals;
  Totals unattributed;
  Page<PlaceRow> page;  // Largest first, ties by place.
};

// Ranks by one metric, and adds up the others only for the page.
RankedPlaces RankPlaces(const Question& question, const Ranking& ranking, PageRange range);

// Every metric at every place.
Breakdown BreakDown(const Question& question, const Ranking& ranking);

// Largest first, ties by place.
Page<PlaceRow> LargestRows(std::vector<PlaceRow> rows, Scope scope, Metric metric, PageRange range);

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/sink.h"
#include "core/query/context_view.h"

// Flat JSON lines for SQL engines. Every row has the same columns.
namespace memprofd {

struct RowOrigin {
  std::string_view profile;
  std::optional<std::int64_t> modified_ns;
};

// One row for each context, with its visible frames, leaf first.
void ExportContextRows(const Question& question, const RowOrigin& origin, const Sink& sink);

// The one row of a profile that cannot be read. It adds nothing to a sum.
void ExportProblemRow(const RowOrigin& origin, std::string_view problem, const Sink& sink);

}  // namespace memprofd

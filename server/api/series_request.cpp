#include "server/api/series_request.h"

namespace memprofd {

bool AsksForSeries(const Target& target) {
  return target.Text("profiles") || target.Text("order") || target.Text("last");
}

SeriesQuery ParseSeries(const Target& target) {
  SeriesQuery query;
  if (target.Text("profiles")) query.pattern = target.Required("profiles", "nightly-*");
  query.is_by_name = target.Choice<bool>("order", {{"time", false}, {"name", true}}).value_or(false);
  query.last = target.Integer("last", 1, SeriesQuery::kMaxProfiles);
  return query;
}

std::optional<Error> ProfileErrorOf(const Call& call, const std::function<void()>& work) {
  const MemoryBudget& budget = call.services().catalog.budget();
  const std::uint64_t timeouts = budget.stats().timeouts;
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    const bool is_busy = error.code() == ErrorCode::kUnavailable && budget.stats().timeouts != timeouts;
    if (is_busy || error.code() == ErrorCode::kCancelled) throw;
    return error;
  }
}

}  // namespace memprofd

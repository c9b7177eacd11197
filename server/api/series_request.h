#pragma once

#include <functional>
#include <optional>

#include "server/api/call.h"
#include "server/catalog/series.h"

// What the routes about many profiles share.
namespace memprofd {

bool AsksForSeries(const Target& target);
SeriesQuery ParseSeries(const Target& target);

// Runs work on one profile of a series, and returns what is wrong with that profile. It throws the errors that end
// the whole request: its client has left, or the daemon is too busy.
std::optional<Error> ProfileErrorOf(const Call& call, const std::function<void()>& work);

}  // namespace memprofd

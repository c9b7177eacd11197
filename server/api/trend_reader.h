#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/compare/trend.h"
#include "server/api/call.h"
#include "server/catalog/series.h"

namespace memprofd {

// Turns the profiles of one request into points. It takes a profile's figures from the store if they are there, and
// otherwise opens it. At most two are open at a time: that one, and the one before it, to match their places.
class TrendReader {
 public:
  // Without a ranking it reads totals alone.
  TrendReader(const Call& call, std::optional<Ranking> ranking);

  // Throws the first profile's error if the request suits none of them.
  std::vector<TrendPoint> Read(std::span<const SeriesMember> members);

 private:
  struct Reading {
    std::shared_ptr<Slot> slot;
    Source::Stamps stamps;
    std::uint64_t files_id = 0;
    std::shared_ptr<const TrendSample> sample;
    // Only if it had to be opened.
    std::shared_ptr<const Generation> generation;
    Breakdown breakdown;
  };

  Reading Find(const SeriesMember& member);
  // Fills in the generation and the breakdown.
  void Open(Reading& reading) const;
  std::shared_ptr<const PlaceMap> Link(Reading& before, Reading& after);

  const Call& call_;
  TrendStore& store_;
  const std::optional<Ranking> ranking_;
  const bool wants_names_;
  const std::string question_;  // All of the request that a sample depends on.
  Reading previous_;            // The last good one with names; until there is one, the last good one.
};

}  // namespace memprofd

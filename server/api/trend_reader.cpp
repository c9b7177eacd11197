#include "server/api/trend_reader.h"

#include "core/compare/diff_functions.h"
#include "core/file/read_intact.h"
#include "core/query/selection.h"
#include "server/api/series_request.h"

namespace memprofd {
namespace {

bool IsAboutRequest(const Error& error) {
  return error.code() == ErrorCode::kBadRequest || error.code() == ErrorCode::kNeedsSymbols;
}

}  // namespace

TrendReader::TrendReader(const Call& call, std::optional<Ranking> ranking)
    : call_(call),
      store_(call.services().trends),
      ranking_(ranking),
      wants_names_(ranking || call.target().Text("focus") || call.target().Text("ignore") ||
                   call.target().Text("data_type")),
      question_(fmt::format("{} {} {}", call.services().catalog.names_epoch(), ranking ? NameOf(ranking->scope) : "",
                            call.target()
                                .Elsewhere("", {"profiles", "order", "last", "scope", "metric", "sort", "limit",
                                                "offset", "revision", "pretty"})
                                .With({}))) {}

std::vector<TrendPoint> TrendReader::Read(std::span<const SeriesMember> members) {
  std::vector<TrendPoint> points;
  std::optional<Error> refusal;
  std::uint64_t held_bytes = 0;
  for (const SeriesMember& member : members) {
    ThrowIfStopped(call_.stop());
    store_.RequireRoom(held_bytes);
    TrendPoint& point = points.emplace_back(TrendPoint{member.name(), member.modified_ns(), member.time_ns()});
    Reading reading;
    if (const std::optional<Error> problem = ProfileErrorOf(call_, [&] { reading = Find(member); })) {
      point.problem = problem->what();
      if (!refusal && IsAboutRequest(*problem)) refusal = problem;
      continue;
    }
    point.sample = reading.sample;
    held_bytes += point.sample->memory_bytes();
    const bool follows_names = ranking_ && previous_.sample != nullptr && previous_.sample->fit();
    if (follows_names && point.sample->fit()) {
      point.from_previous = Link(previous_, reading);
      held_bytes += point.from_previous->memory_bytes();
    }
    if (!follows_names || point.sample->fit()) previous_ = std::move(reading);
  }
  if (refusal && previous_.sample == nullptr) throw Error(*refusal);
  return points;
}

TrendReader::Reading TrendReader::Find(const SeriesMember& member) {
  Reading reading{member.slot, member.slot->source().TakeStamps()};
  reading.files_id = member.slot->IdOfFiles(reading.stamps);
  const auto make = [&] {
    Open(reading);
    const Generation& generation = *reading.generation;
    return TrendSample(generation.profile().metrics(), wants_names_ ? generation.AwaitNames() : nullptr,
                       reading.breakdown, ranking_.value_or(Ranking()).scope, previous_.sample.get());
  };
  reading.sample =
      store_.FindOrMake<TrendSample>(fmt::format("{} {}", reading.files_id, question_), make, call_.stop());
  if (ranking_) reading.sample->metrics().Require(ranking_->metric, member.name());
  return reading;
}

void TrendReader::Open(Reading& reading) const {
  if (reading.generation != nullptr) return;
  const std::shared_ptr<const Generation> generation = reading.slot->Borrow(call_.stop());
  Call call(call_, {generation}, wants_names_);
  reading.breakdown = ReadIntact(call, [&] {
    if (ranking_ && IsByName(ranking_->by))
      call.RequireNames(*generation, fmt::format("grouping by {}", NameOf(ranking_->by)));
    const Question question = call.AskInSeries(*generation);
    return ranking_ ? BreakDown(question, *ranking_) : Breakdown{Selection(question).Sum()};
  });
  if (!generation->IsMadeFrom(reading.stamps)) {
    Fail(ErrorCode::kUnavailable, "the files of profile '{}' changed meanwhile; try again", generation->name());
  }
  reading.slot->Remember(*generation);
  reading.generation = generation;
}

std::shared_ptr<const PlaceMap> TrendReader::Link(Reading& before, Reading& after) {
  const auto make = [&] {
    Open(before);
    Open(after);
    Call call(call_, {before.generation, after.generation}, wants_names_);
    return ReadIntact(call, [&] {
      Question base = call.AskInSeries(*before.generation);
      Question current = call.AskInSeries(*after.generation);
      PairFunctions(base, current);
      return PlaceMap(base, current, ranking_->by, before.breakdown.rows, after.breakdown.rows);
    });
  };
  return store_.FindOrMake<PlaceMap>(fmt::format("{}-{} {}", before.files_id, after.files_id, question_), make,
                                     call_.stop());
}

}  // namespace memprofd

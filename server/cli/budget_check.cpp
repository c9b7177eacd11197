#include "server/cli/budget_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/query/filter.h"
#include "core/query/scale.h"
#include "core/source/source_map.h"

namespace memprofd {
namespace {

using config::Budget;
using Json = nlohmann::json;

constexpr std::size_t kBlamedLines = 5;
constexpr std::size_t kNamedCandidates = 5;

// What a budget covers in one profile.
struct Covered {
  std::string match;  // The GUID or the whole path; empty for a pattern and for the whole profile.
  bool has_contexts = false;
  std::uint64_t value = 0;
};

// The routes take the nearest file of the same name, which would put a budget for test/util.cpp on src/util.cpp.
bool PathEndsWith(std::string_view path, std::string_view end) {
  const std::string tail = NormalPath(end).string();
  return ("/" + NormalPath(path).string()).ends_with(tail.starts_with('/') ? tail : "/" + tail);
}

std::string WithCandidates(const Error& error) {
  if (error.code() != ErrorCode::kAmbiguous) return error.what();
  std::vector<std::string> names;
  for (const Candidate& candidate : error.candidates()) {
    if (names.size() == kNamedCandidates) break;
    names.push_back(candidate.id ? fmt::format("{} ({})", candidate.name, Hex(*candidate.id)) : candidate.file);
  }
  return fmt::format("{}: {}", error.what(), fmt::join(names, "; "));
}

std::uint64_t Clamped(__uint128_t value) {
  return static_cast<std::uint64_t>(std::min<__uint128_t>(value, UINT64_MAX));
}

class BudgetCheck {
 public:
  BudgetCheck(const Budget& budget, LocalApi& api, const Sides& sides, const BaseOptions& options)
      : budget_(budget), api_(api), sides_(sides), options_(options), metric_(NameOf(budget.metric)) {}

  Json Run(Json& warnings) {
    if (budget_.max_growth && sides_.base.empty()) {
      Fail(ErrorCode::kBadRequest, "max_growth needs a profile to compare with; give it with --base");
    }
    if (budget_.max_growth && options_.normalize && budget_.selector.empty()) {
      Fail(ErrorCode::kBadRequest, "the whole profile cannot grow under --normalize; use --base-scale, or only max");
    }
    now_ = MeasureNow();
    Json result = {
        {"origin", budget_.origin}, {"metric", metric_},         {"scope", budget_.is_self ? "self" : "total"},
        {"value", now_.value},      {"exceeded", Json::array()}, {"lines", Json::array()}};
    for (const char* key :
         {"name", "function", "file", "focus", "max", "base", "base_scale", "in_base", "growth_limit"}) {
      result[key] = nullptr;
    }
    if (!budget_.name.empty()) result["name"] = budget_.name;
    if (!budget_.selector.empty()) result[budget_.selector] = budget_.subject;
    if (budget_.max) result["max"] = *budget_.max;
    if (budget_.max && now_.value > *budget_.max) result["exceeded"].push_back("max");
    if (!sides_.base.empty()) Compare(result);
    if (budget_.max_growth && options_.normalize && now_.value > 0 &&
        now_.value == Whole(sides_.profile)[budget_.metric] && before_.value == Whole(sides_.base)[budget_.metric]) {
      warnings.push_back(fmt::format("{} covers all of {} on both sides, so it cannot grow under --normalize.",
                                     budget_.origin, metric_));
    }
    if (!result["exceeded"].empty() && !sides_.base.empty()) result["lines"] = LinesThatGrew();
    if (!result["exceeded"].empty() && result["lines"].empty()) result["lines"] = LargestLines();
    return result;
  }

 private:
  void Compare(Json& result) {
    before_ = MeasureBase();
    scale_ = options_.normalize ? Scale::Between(Whole(sides_.base), Whole(sides_.profile), budget_.metric)
                                : Scale(options_.base_scale);
    const std::uint64_t base = scale_(before_.value);
    result["base_scale"] = scale_.factor();
    result["base"] = base;
    result["in_base"] = before_.has_contexts;
    if (!budget_.max_growth) return;
    const auto [is_share, growth] = *budget_.max_growth;
    const std::uint64_t limit =
        Clamped(base + (is_share ? __uint128_t{base} * growth / config::AllowedGrowth::kWhole : growth));
    result["growth_limit"] = limit;
    if (now_.value > limit) result["exceeded"].push_back("max_growth");
  }

  Totals Whole(const std::string& profile) {
    Totals totals;
    totals[budget_.metric] = api_.Ask("/summary", {{"profile", profile}})["totals"][metric_];
    return totals;
  }

  bool HasNames(const std::string& profile) { return api_.Ask("/summary", {{"profile", profile}}).contains("symbols"); }

  // Each side is measured alone, so that no base can change the figure that `max` limits.
  Covered Measure(const std::string& profile, const std::string& subject) {
    if (budget_.is_self && !HasNames(profile)) {
      Fail(ErrorCode::kNeedsSymbols,
           "scope 'self' needs symbols to count what system headers allocate for their caller, and profile '{}' has "
           "none; keep its .symbols.json beside it, or give --binary",
           profile);
    }
    // Hidden frames make no difference to a total.
    RouteParameters question = {{"profile", profile}, {"limit", "1"}, {"system", budget_.is_self ? "" : "show"}};
    Covered covered;
    Json answer;
    if (budget_.selector == "file") {
      question["file"] = subject;
      covered.match = api_.Ask("/source", question)["file"];
      // The base may have been built with shorter paths.
      if (!PathEndsWith(covered.match, subject) && !(profile == sides_.base && PathEndsWith(subject, covered.match))) {
        throw Error(ErrorCode::kNotFound, "no such file", {{.file = covered.match}});
      }
    }
    if (budget_.selector == "focus") question["focus"] = subject;
    question["sort"] = metric_;
    if (budget_.selector == "function") {
      answer = api_.Ask("/function/" + PercentEncode(subject), question);
      covered.match = answer["guid"];
    } else {
      answer = api_.Ask("/contexts", question);
      answer["total"] = answer.at("totals");
      question["scope"] = "self";
      if (budget_.is_self) answer["self"] = api_.Ask("/contexts", question)["totals"];
    }
    // Each warning says that the figures are not what they seem.
    if (answer.contains("warnings")) throw Error(ErrorCode::kUnsupported, answer["warnings"][0].get<std::string>());
    covered.has_contexts = answer["total"]["contexts"] != 0;
    covered.value = answer[budget_.is_self ? "self" : "total"][metric_];
    return covered;
  }

  // A profile has only what is on the way to an allocation, so it cannot tell a fix from a rename or a skipped test.
  Covered MeasureNow() {
    std::string nearest;
    try {
      if (Covered covered = Measure(sides_.profile, budget_.subject); covered.has_contexts) return covered;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      if (!error.candidates().empty()) {
        const Candidate& first = error.candidates().front();
        nearest = fmt::format(" (the nearest is '{}')", first.id ? first.name : first.file);
      } else if (!HasNames(sides_.profile)) {
        throw;
      }
    }
    if (budget_.selector.empty()) {
      Fail(ErrorCode::kNotFound, "profile '{}' has no allocation; record it again", sides_.profile);
    }
    Fail(ErrorCode::kNotFound,
         "{} '{}' matches no allocation of profile '{}'{}; correct it, or if that code no longer allocates, move the "
         "budget to its caller",
         budget_.selector, budget_.subject, sides_.profile, nearest);
  }

  // If so, what the base has under the budget's name is a namesake, and no earlier state of the same code.
  bool IsInNewProfile(const std::string& match) {
    try {
      const Covered covered = Measure(sides_.profile, match);
      return covered.has_contexts && covered.match == match;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAmbiguous) throw;
      return false;
    }
  }

  // The name comes first, as it outlasts a change of signature. What the base lacks is new, and grew from 0.
  Covered MeasureBase() {
    for (const std::string& subject : {budget_.subject, now_.match}) {
      try {
        Covered covered = Measure(sides_.base, subject);
        if (covered.match == now_.match || !IsInNewProfile(covered.match)) return covered;
      } catch (const Error& error) {
        const bool is_settled_by_match = error.code() == ErrorCode::kAmbiguous && subject != now_.match;
        if (error.code() != ErrorCode::kNotFound && !is_settled_by_match) throw;
      }
    }
    return {};
  }

  // The lines that allocate in the budget's contexts, by the size of their figure or of its change.
  Json AskLines(const std::string& route, RouteParameters question) {
    const std::string paths = fmt::format("^({}|{})$", FunctionPattern::Quoted(now_.match),
                                          FunctionPattern::Quoted(before_.match.empty() ? now_.match : before_.match));
    question.insert({{"profile", sides_.profile},
                     {"by", "line"},
                     {"sort", metric_},
                     {"limit", "10000"},
                     {"focus", now_.match.empty() ? budget_.subject : paths}});
    Json lines = Json::array();
    const Json answer = api_.Ask(route, question);
    const char* const member = budget_.selector == "file" ? "file" : "guid";
    for (const Json& row : answer["rows"]) {
      if (budget_.is_self && row.value(member, Json()) != now_.match) continue;
      const bool is_change = row.contains("delta");
      if (row[is_change ? "delta" : "self"][metric_].get<double>() <= 0) continue;
      Json& line = lines.emplace_back(Json{{"value", row[is_change ? "new" : "self"][metric_]},
                                           {"growth", is_change ? row["delta"][metric_] : Json()},
                                           {"unsure", row.value("unsure", false)}});
      for (const char* key : {"guid", "line_offset", "name", "short_name", "file", "line"}) {
        line[key] = row.value(key, Json());
      }
      if (lines.size() == kBlamedLines) break;
    }
    return lines;
  }

  Json LinesThatGrew() {
    return AskLines("/diff", {{"base", sides_.base}, {"base_scale", fmt::format("{}", scale_.factor())}});
  }
  Json LargestLines() { return AskLines("/top", {}); }

  const Budget& budget_;
  LocalApi& api_;
  const Sides& sides_;
  const BaseOptions& options_;
  const std::string metric_;
  Covered now_;
  Covered before_;
  Scale scale_;
};

}  // namespace

Json CheckBudgets(std::span<const Budget> budgets, LocalApi& api, const Sides& sides, const BaseOptions& options) {
  const bool has_base = !sides.base.empty();
  Json document = {{"profile", sides.profile},
                   {"base", has_base ? Json(sides.base) : Json()},
                   {"normalize", options.normalize},
                   // These can make a budget pass that should not, and a pull request shows no log.
                   {"warnings", DoubtsAbout(api, sides)}};
  for (const Budget& budget : budgets) {
    try {
      Json result = BudgetCheck(budget, api, sides, options).Run(document["warnings"]);
      document["budgets"].push_back(std::move(result));
    } catch (const Error& error) {
      throw Error(error.code(), WithCandidates(error)).About(budget.origin);
    }
  }
  document["exceeded"] =
      std::ranges::count_if(document["budgets"], [](const Json& result) { return !result["exceeded"].empty(); });
  return document;
}

}  // namespace memprofd

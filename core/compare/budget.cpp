#include "core/compare/budget.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/advice.h"
#include "core/compare/budget_lines.h"
#include "core/hints/for_compiler.h"
#include "core/query/selection.h"
#include "core/source/source_map.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxNamedCandidates = 5;

// What a budget covers in one profile.
struct Coverage {
  std::string match;  // The GUID or the whole path; empty for an expression and for the whole profile.
  bool has_subject = false;
  std::vector<ContextIndex> contexts;
  std::uint64_t value = 0;
};

// FindFile takes the nearest file of the same name, which would put a budget for test/util.cpp on src/util.cpp.
bool PathEndsWith(std::string_view path, std::string_view end) {
  const std::string tail = NormalPath(end).string();
  return fmt::format("/{}", NormalPath(path).string())
      .ends_with(tail.starts_with('/') ? tail : fmt::format("/{}", tail));
}

std::string MessageWithCandidates(const Error& error) {
  if (error.code() != ErrorCode::kAmbiguous) return error.what();
  std::vector<std::string> names;
  for (const Candidate& candidate : error.candidates()) {
    if (names.size() == kMaxNamedCandidates) break;
    names.push_back(candidate.id ? fmt::format("{} ({})", candidate.name, Hex(*candidate.id)) : candidate.file);
  }
  return fmt::format("{}: {}", error.what(), fmt::join(names, "; "));
}

void RequireNamesFor(std::string_view need, const BudgetProfile& profile) {
  if (profile.question.names != nullptr) return;
  Fail(ErrorCode::kNeedsSymbols, "{}, and profile '{}' has none{}", need, profile.name, Advice(NextStep::kGiveSymbols));
}

// The contexts that match the budget's expression, or all if it has none.
Coverage CoverByExpression(const Budget& budget, const BudgetProfile& profile) {
  Question question{
      profile.question.profile, profile.question.names, profile.question.thresholds, {.show_system = true}};
  WithSubject(NameOf(budget.selector), [&] {
    if (budget.selector == Budget::kFocus) question.filter.focus.emplace_back(budget.subject);
    if (budget.selector == Budget::kDataType) question.filter.data_type = FunctionPattern(budget.subject);
  });
  if (question.filter.SelectsByName())
    RequireNamesFor(fmt::format("a name in {} needs symbols", NameOf(budget.selector)), profile);
  const Selection selection(question);
  Coverage coverage;
  for (ContextIndex context{}; context < selection.contexts().size(); ++context) {
    if (!selection.IsDropped(context)) coverage.contexts.push_back(context);
  }
  coverage.has_subject = !coverage.contexts.empty();
  return coverage;
}

// The contexts through the functions, or for `is_self` those whose first visible frame is in one. With `file`, only
// their frames in that file count: #line and #include spread a function over several.
Coverage CoverFunctions(const Question& question, std::span<const FunctionIndex> functions, bool is_self,
                        std::string match, std::optional<FileIndex> file = std::nullopt) {
  std::vector<ContextIndex> through = question.profile.ContextsByFunction().Through(functions);
  Coverage coverage{std::move(match), !through.empty()};
  const bool is_spread = file && std::ranges::any_of(functions, [&](FunctionIndex function) {
                           return !question.SymbolOf(function)->other_files.empty();
                         });
  if (!is_self && !is_spread) {
    coverage.contexts = std::move(through);
    return coverage;
  }
  ContextView view(question);
  for (const FunctionIndex function : functions) view.Reveal(function);
  const HashSet<FunctionIndex> own(functions.begin(), functions.end());
  const auto is_own = [&](FrameIndex frame) {
    return is_spread ? question.names->FileOfFrame(frame) == *file : own.contains(view.functions().Of(frame));
  };
  view.ForEach(through, is_self ? Depth::kLeaf : Depth::kWhole, [&](const SeenContext& context) {
    if (std::ranges::any_of(is_self ? context.stack.first(1) : context.stack, is_own))
      coverage.contexts.push_back(context.index);
  });
  return coverage;
}

class BudgetChecker {
 public:
  BudgetChecker(const BudgetProfile* base, const BudgetProfile& current, std::optional<Scale> base_scale)
      : base_(base), current_(current), base_scale_(base_scale) {
    if (base == nullptr || base_scale) return;
    base_totals_ = Selection(base->question).Sum();
    current_totals_ = Selection(current.question).Sum();
  }

  BudgetResult Check(const Budget& budget) {
    if (budget.max_growth && base_ == nullptr) {
      Fail(ErrorCode::kBadRequest, "max_growth needs a profile to compare with{}", Advice(NextStep::kGiveBase));
    }
    if (budget.max_growth && !base_scale_ && budget.selector == Budget::kWhole) {
      Fail(ErrorCode::kBadRequest, "the whole profile cannot grow when the base is scaled to its total{}",
           Advice(NextStep::kLimitWithoutNormalizing));
    }
    // Each side is measured alone, so that no base can change the figure that `max` limits.
    const Coverage now = MeasureCurrent(budget);
    const Coverage before = base_ != nullptr ? MeasureBase(budget, now.match) : Coverage();
    BudgetResult result{budget, now.value};
    const auto is_recorded = [](const BudgetProfile* side) {
      return side == nullptr || side->question.profile.metrics().is_recorded();
    };
    result.is_estimate = budget.metric == Metric::kByteSeconds && !(is_recorded(&current_) && is_recorded(base_));
    if (base_ != nullptr) Compare(before, result);
    if (!result.is_exceeded()) return result;
    if (!lines_) lines_.emplace(base_ != nullptr ? &base_->question : nullptr, current_.question);
    if (result.base) result.lines = lines_->ThatGrew(before.contexts, now.contexts, budget.metric, result.base->scale);
    if (result.lines.empty()) result.lines = lines_->Largest(now.contexts, budget.metric);
    return result;
  }

 private:
  void Compare(const Coverage& before, BudgetResult& result) const {
    const Metric metric = result.budget.metric;
    const Scale scale = base_scale_ ? *base_scale_ : Scale::Between(base_totals_, current_totals_, metric);
    result.base = BudgetResult::Base{scale(before.value), scale, before.has_subject};
    if (!result.budget.max_growth) return;
    const auto [is_share, growth] = *result.budget.max_growth;
    const __uint128_t base = result.base->value;
    result.growth_limit =
        std::min<__uint128_t>(base + (is_share ? base * growth / AllowedGrowth::kWhole : growth), UINT64_MAX);
    result.cannot_grow = !base_scale_ && result.value > 0 && result.value == current_totals_[metric] &&
                         before.value == base_totals_[metric];
  }

  Coverage Cover(const Budget& budget, const BudgetProfile& profile, const std::string& subject) const {
    const Question& question = profile.question;
    if (budget.selector == Budget::kFunction) {
      const Guid guid = profile.find_function(subject);
      const std::optional<FunctionIndex> function = question.profile.Functions().Find(guid);
      return function ? CoverFunctions(question, {&*function, 1}, budget.is_self, Hex(guid)) : Coverage{Hex(guid)};
    }
    if (budget.selector != Budget::kFile) return CoverByExpression(budget, profile);
    RequireNamesFor("a file needs symbols", profile);
    const FileIndex index = question.names->FindFile(subject);
    const SourceFile& file = question.names->files()[index];
    // The base may have been built with shorter paths.
    if (!PathEndsWith(file.path, subject) && (&profile != base_ || !PathEndsWith(subject, file.path))) {
      throw Error(ErrorCode::kNotFound, "no such file", {{.file = std::string(file.path)}});
    }
    return CoverFunctions(question, file.functions, budget.is_self, std::string(file.path), index);
  }

  Coverage Measure(const Budget& budget, const BudgetProfile& profile, const std::string& subject) const {
    const Question& question = profile.question;
    question.profile.metrics().Require(budget.metric, profile.name);
    if (budget.is_self) {
      RequireNamesFor("scope 'self' needs symbols to count what system headers allocate for their caller", profile);
    }
    Coverage coverage = Cover(budget, profile, subject);
    const ContextView view(question);
    for (const ContextIndex context : coverage.contexts) {
      coverage.value = SaturatingAdd(coverage.value, view.Classify(context).totals[budget.metric]);
    }
    return coverage;
  }

  // The function of a budget of 0, if the base or the binary shows that it exists.
  std::optional<Guid> FindFixedFunction(const Budget& budget) const {
    if (budget.selector != Budget::kFunction || budget.max != 0U) return std::nullopt;
    for (const auto* find : {base_ != nullptr ? &base_->find_function : nullptr, &current_.find_in_binary}) {
      try {
        if (find != nullptr && *find) return (*find)(budget.subject);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kNotFound) throw;
      }
    }
    return std::nullopt;
  }

  // A profile has only what is on the way to an allocation, so by itself it cannot tell a fix from a misspelt name.
  Coverage MeasureCurrent(const Budget& budget) const {
    std::string nearest;
    try {
      if (Coverage coverage = Measure(budget, current_, budget.subject); coverage.has_subject) return coverage;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      if (!error.candidates().empty()) {
        const Candidate& first = error.candidates().front();
        nearest = fmt::format(" (the nearest is '{}')", first.id ? first.name : first.file);
      } else if (current_.question.names == nullptr) {
        throw;
      }
    }
    if (const std::optional<Guid> guid = FindFixedFunction(budget)) {
      // It may allocate after all, and only lack its name in this profile.
      const std::optional<FunctionIndex> function = current_.question.profile.Functions().Find(*guid);
      return function ? Measure(budget, current_, Hex(*guid)) : Coverage{Hex(*guid)};
    }
    if (budget.selector == Budget::kWhole) {
      Fail(ErrorCode::kNotFound, "profile '{}' has no allocation; record it again", current_.name);
    }
    Fail(ErrorCode::kNotFound,
         "{} '{}' matches no allocation of profile '{}'{}; correct it, or if that code no longer allocates, move the "
         "budget to its caller{}",
         NameOf(budget.selector), budget.subject, current_.name, nearest,
         budget.selector == Budget::kFunction && budget.max == 0U ? ", or give a binary or a base that has it" : "");
  }

  bool IsInCurrent(const Budget& budget, const std::string& match) const {
    try {
      const Coverage coverage = Cover(budget, current_, match);
      return coverage.has_subject && coverage.match == match;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAmbiguous) throw;
      return false;
    }
  }

  // The name is tried before the GUID or path, as it outlasts a change of signature. What the base lacks is new, and
  // grew from 0.
  Coverage MeasureBase(const Budget& budget, const std::string& current_match) const {
    for (const std::string& subject : {budget.subject, current_match}) {
      try {
        Coverage coverage = Measure(budget, *base_, subject);
        // A match that both profiles have, beside the budget's own, is other code with the same name.
        if (coverage.match == current_match || !IsInCurrent(budget, coverage.match)) return coverage;
      } catch (const Error& error) {
        const bool may_try_match = error.code() == ErrorCode::kAmbiguous && subject != current_match;
        if (error.code() != ErrorCode::kNotFound && !may_try_match) throw;
      }
    }
    return {};
  }

  const BudgetProfile* const base_;
  const BudgetProfile& current_;
  const std::optional<Scale> base_scale_;
  Totals base_totals_;  // These two only to normalize.
  Totals current_totals_;
  std::optional<BudgetLines> lines_;  // From the first exceeded budget on.
};

}  // namespace

std::vector<BudgetResult> CheckBudgets(std::span<const Budget> budgets, const BudgetProfile* base,
                                       const BudgetProfile& current, std::optional<Scale> base_scale) {
  for (const BudgetProfile* profile : {&current, base}) {
    if (profile == nullptr || !IsForCompiler(profile->question.profile.Contexts())) continue;
    Fail(ErrorCode::kUnsupported, "profile '{}' is for the compiler, and its counters are made up; check the recording",
         profile->name);
  }
  BudgetChecker checker(base, current, base_scale);
  std::vector<BudgetResult> results;
  for (const Budget& budget : budgets) {
    try {
      results.push_back(checker.Check(budget));
    } catch (const Error& error) {
      throw Error(error.code(), MessageWithCandidates(error)).About(budget.origin);
    }
  }
  return results;
}

}  // namespace memprofd

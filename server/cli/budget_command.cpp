#include "server/cli/commands.h"

#include "config/load.h"
#include "core/base/text.h"
#include "core/binary/binary.h"
#include "core/symbols/name_lookup.h"
#include "server/cli/budget_output.h"
#include "server/report/report.h"

namespace memprofd {
namespace {

// The binaries that were given, or else the recorded program if it is still at the path that it was started by.
std::vector<std::string> BinariesOf(const Generation& generation) {
  const std::optional<RecordedRun>& run = generation.profile().recording().run();
  if (!generation.source().binaries.empty() || !run || run->command.empty()) return generation.source().binaries;
  try {
    CheckBinary(run->command[0]);
    return {run->command[0]};
  } catch (const Error&) {
    return {};  // It has moved, or is a script.
  }
}

Guid FindInBinaries(const Generation& generation, const BinaryOptions& options, const FunctionRef& function) {
  for (const std::string& path : BinariesOf(generation)) {
    const SymbolTable symbols = BinarySymbols(path, std::nullopt, options, {}).SelectAll();
    if (symbols.Find(function.guid) != nullptr) return function.guid;
    try {
      if (!function.name.empty()) return FindFunction(symbols, function.name);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
    }
  }
  Fail(ErrorCode::kNotFound, "no binary has the function");
}

BudgetProfile ProfileToCheck(Call& call, const Generation& generation) {
  return {
      generation.name(), call.Ask(generation),
      [&call, &generation](const std::string& text) { return call.RequireFunction(generation, ParseFunction(text)); },
      [&call, &generation](const std::string& text) {
        return FindInBinaries(generation, {call.services().settings.debug_dirs}, ParseFunction(text));
      }};
}

void RequireComplete(const Generation& generation) {
  const std::vector<std::string> gaps = generation.profile().recording().Gaps();
  if (gaps.empty()) return;
  Fail(ErrorCode::kUnsupported, "the budgets cannot pass, because profile '{}' is incomplete: {}", generation.name(),
       gaps[0]);
}

}  // namespace

int RunBudget(const BudgetOptions& options, Settings settings) {
  constexpr int kExceededStatus = 3;
  if (settings.profiles.size() == 1 && !options.file.ends_with(".toml") &&
      (IsProfileFileName(FileNameOf(options.file)) || settings.profiles[0].ends_with(".toml"))) {
    Fail(ErrorCode::kBadRequest, "the budget file comes before the profile, as in 'memprofd budget {} {}'",
         settings.profiles[0], options.file);
  }
  const Sides sides = ServeSides(options.comparison.base, settings);
  const std::vector<Budget> budgets = config::ReadBudgetFile(options.file);
  LocalApi api(std::move(settings));
  const auto [text, is_exceeded] = api.Run({"/summary", {{"profile", sides.current.name}}}, [&](Call& call) {
    const Generation& generation = call.Open();
    const Generation* const base = sides.base.name.empty() ? nullptr : &call.OpenBase(sides.base.name);
    // These can make a budget pass that should not, and a pull request shows no log.
    BudgetReport report{sides.base.name, sides.current.name, options.comparison.normalize, CaveatsOf(call)};
    api.RequireSymbolsLoaded();
    const BudgetProfile current = ProfileToCheck(call, generation);
    const std::optional before = base != nullptr ? std::optional(ProfileToCheck(call, *base)) : std::nullopt;
    report.results = CheckBudgets(budgets, before ? &*before : nullptr, current, options.comparison.scale());
    for (const BudgetResult& result : report.results) {
      if (!result.cannot_grow) continue;
      report.warnings.push_back(fmt::format("{} covers all of {} on both sides, so it cannot grow under --normalize.",
                                            result.budget.origin, NameOf(result.budget.metric)));
    }
    if (report.exceeded() == 0) RequireComplete(generation);
    // Missing bytes in the base only make a budget fail, unless they change the scale.
    if (report.exceeded() == 0 && base != nullptr && options.comparison.normalize) RequireComplete(*base);
    const auto write = options.format == "json"       ? BudgetJson
                       : options.format == "markdown" ? BudgetMarkdown
                                                      : BudgetText;
    return std::pair(write(report), report.exceeded() > 0);
  });
  WriteOut(text);
  return is_exceeded ? kExceededStatus : 0;
}

}  // namespace memprofd

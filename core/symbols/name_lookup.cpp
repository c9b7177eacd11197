#include "core/symbols/name_lookup.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "core/base/advice.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxSuggestions = 5;
constexpr std::size_t kMaxQuotedChars = 200;

using Functions = std::vector<const FunctionSymbol*>;

// How far a function with the right short name is from what was asked; nothing if it contradicts the question.
std::optional<int> SpellingDistance(const NameParts& asked, const FunctionSymbol& function) {
  const NameParts parts = SplitName(function.name);
  const bool same_arguments = NameKey(asked.qualified) == NameKey(parts.qualified);
  if (!same_arguments && asked.qualified != asked.short_name) return std::nullopt;
  const auto is_anonymous = [](const NameParts& name) { return name.short_name.find("(anon") != std::string::npos; };
  const int scope_distance = is_anonymous(asked) == is_anonymous(parts) ? 0 : 4;
  // Without parameters, a function and the templates that overload it are equally likely to be meant.
  if (asked.parameters.empty()) return scope_distance;
  const std::string parameters = NameKey(asked.parameters);
  if ((parameters == "(void)" ? "()" : parameters) != NameKey(parts.parameters)) return std::nullopt;
  const bool same_qualifiers = NameKey(asked.qualifiers) == NameKey(parts.qualifiers);
  if (!same_qualifiers && !asked.qualifiers.empty()) return std::nullopt;
  return scope_distance + (same_arguments ? 0 : 2) + (same_qualifiers ? 0 : 1);
}

Functions ClosestSpellings(const NameParts& asked, const Functions& same_short_name) {
  Functions closest;
  int min_distance = INT32_MAX;
  for (const FunctionSymbol* function : same_short_name) {
    const std::optional<int> distance = SpellingDistance(asked, *function);
    if (!distance || *distance > min_distance) continue;
    if (*distance < min_distance) closest.clear();
    min_distance = *distance;
    closest.push_back(function);
  }
  return closest;
}

// Functions whose own name, without its scopes, is near the one asked for or contains it.
Functions SimilarFunctions(const SymbolTable& symbols, std::string_view short_name) {
  const std::string asked = LowerCase(LastComponent(short_name));
  const std::size_t limit = std::min<std::size_t>(asked.size() / 4 + 1, 3);
  const std::string_view scope = short_name.substr(0, short_name.size() - asked.size());
  std::vector<std::tuple<std::size_t, bool, std::size_t, const FunctionSymbol*>> ranked;
  std::string own;
  for (const FunctionSymbol& function : symbols.functions()) {
    AssignLowerCase(own, LastComponent(function.short_name));
    const std::size_t distance = EditDistance(asked, own, limit);
    if (distance > limit && (asked.size() < 3 || own.find(asked) == std::string::npos)) continue;
    ranked.emplace_back(distance, !function.short_name.starts_with(scope), function.name.size(), &function);
  }
  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(ranked.size(), kMaxSuggestions));
  std::partial_sort(ranked.begin(), last, ranked.end());
  Functions similar;
  std::for_each(ranked.begin(), last, [&](const auto& entry) { similar.push_back(std::get<3>(entry)); });
  return similar;
}

std::vector<Candidate> CandidatesOf(const Functions& functions, std::size_t limit) {
  std::vector<Candidate> candidates;
  for (const FunctionSymbol* function : std::span(functions).first(std::min(functions.size(), limit))) {
    candidates.push_back({Bits(function->guid), function->name, function->symbol, std::string(function->file()),
                          function->line().value_or(0)});
  }
  return candidates;
}

// The same for a demangled name and for the explorer's label for it.
std::string LabelKey(std::string_view name) {
  static const RE2 noise(R"(\[abi:\w+\]|\bstd::|^void )");
  static const RE2 default_argument(",(allocator|char_traits|default_delete|equal_to|hash|less)<");
  static const RE2 string_type(R"(basic_(string|string_view)<char>)");
  std::string key(name);
  RE2::GlobalReplace(&key, noise, "");
  key = NameKey(key);
  std::string kept;
  for (std::size_t at = 0; at < key.size();) {
    re2::StringPiece rest(key.data() + at, key.size() - at);
    if (key[at] != ',' || !RE2::Consume(&rest, default_argument)) {
      kept += key[at++];
      continue;
    }
    at = key.size() - rest.size();
    for (int depth = 1; depth > 0 && at < key.size(); ++at) depth += key[at] == '<' ? 1 : key[at] == '>' ? -1 : 0;
  }
  RE2::GlobalReplace(&kept, string_type, R"(\1)");
  return kept;
}

}  // namespace

PrintedName::PrintedName(std::string_view text) : text_(text) {
  constexpr std::string_view kEllipsis = " \u2026";
  constexpr std::string_view kGuidStart = " 0x";
  constexpr std::size_t kGuidDigits = 16;
  if (const std::size_t at = text.rfind(kGuidStart);
      at != std::string_view::npos && text.size() - at == kGuidStart.size() + kGuidDigits) {
    if (const auto bits = ParseWhole<std::uint64_t>(text.substr(at + kGuidStart.size()), 16)) guid_ = Guid{*bits};
  } else if (const std::size_t cut = text.find(kEllipsis); cut != std::string_view::npos) {
    short_key_ = NameKey(text.substr(0, cut));
    key_ = LabelKey(text.substr(cut + kEllipsis.size()));
  } else if (text.find('(') != std::string_view::npos) {
    key_ = LabelKey(text);
  }
}

bool PrintedName::Denotes(const FunctionSymbol& function) const {
  if (function.guid == guid_ || function.symbol == text_ || function.name == text_) return true;
  if (short_key_) return NameKey(function.short_name) == *short_key_ && LabelKey(function.name).ends_with(key_);
  // Keys are slow to make, and most functions are ruled out by the first word of their own name.
  const std::string_view own = LastComponent(function.short_name);
  return !key_.empty() && text_.find(own.substr(0, own.find(' '))) != std::string::npos &&
         LabelKey(function.name) == key_;
}

Guid FindFunction(const SymbolTable& symbols, std::string_view name) {
  if (const FunctionSymbol* linked = symbols.Find(GuidOf(name))) return linked->guid;
  const NameParts asked = SplitName(name);
  const Functions same_short_name = symbols.FindByKey(NameKey(asked.short_name));
  const auto is_exact = [&](const FunctionSymbol* function) { return function->name == name; };
  Functions matches;
  std::ranges::copy_if(same_short_name, std::back_inserter(matches), is_exact);
  if (matches.empty()) matches = ClosestSpellings(asked, same_short_name);
  if (matches.empty()) {
    // Expressions in a return type can mislead `SplitName`, but a name that we gave out has to be found.
    const PrintedName printed(name);
    for (const FunctionSymbol& function : symbols.functions()) {
      if (printed.Denotes(function) || function.short_name == name) matches.push_back(&function);
    }
  }
  if (matches.size() == 1) return matches[0]->guid;

  const std::string_view quoted = name.substr(0, kMaxQuotedChars);
  if (!matches.empty()) {
    throw Error(ErrorCode::kAmbiguous,
                fmt::format("'{}' fits {} functions; use the GUID or the symbol of one of the candidates", quoted,
                            matches.size()),
                CandidatesOf(matches, kMaxNameCandidates));
  }
  const Functions similar = same_short_name.empty() ? SimilarFunctions(symbols, asked.short_name) : same_short_name;
  const std::string advice = similar.empty()
                                 ? Advice(NextStep::kSearchFunctions)
                                 : fmt::format("; did you mean '{}'?", similar[0]->name.substr(0, kMaxQuotedChars));
  throw Error(ErrorCode::kNotFound, fmt::format("no function in this profile is named '{}'{}", quoted, advice),
              CandidatesOf(similar, kMaxSuggestions));
}

std::vector<Guid> SearchFunctions(const SymbolTable& symbols, std::string_view text) {
  const std::string wanted = LowerCase(text);
  std::string lowered;
  const auto is_in = [&](std::string_view name) {
    AssignLowerCase(lowered, name);
    if (lowered.find(wanted) != std::string::npos) return true;
    return lowered.find("(anon") != std::string::npos &&
           WithoutAnonymousScopes(lowered).find(wanted) != std::string::npos;
  };
  const PrintedName printed(text);
  std::vector<Guid> found;
  for (const FunctionSymbol& function : symbols.functions()) {
    if (is_in(function.short_name) || is_in(function.name) || is_in(function.symbol) || printed.Denotes(function))
      found.push_back(function.guid);
  }
  return found;
}

void RankMatches(const SymbolTable& symbols, std::string_view text, std::vector<Guid>& matches) {
  const std::string wanted = LowerCase(WithoutAnonymousScopes(text));
  const std::string as_last_part = "::" + wanted;
  std::vector<std::tuple<bool, bool, bool, std::size_t, Guid>> ranked;
  ranked.reserve(matches.size());
  for (const Guid guid : matches) {
    const std::string name = LowerCase(WithoutAnonymousScopes(symbols.Find(guid)->short_name));
    ranked.emplace_back(name.find(wanted) == std::string::npos, name.starts_with("std::") || name.starts_with("__"),
                        name != wanted && !name.ends_with(as_last_part), name.size(), guid);
  }
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, matches.begin(), [](const auto& entry) { return std::get<Guid>(entry); });
}

}  // namespace memprofd

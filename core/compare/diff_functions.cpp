#include "core/compare/diff_functions.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "core/base/alignment.h"
#include "core/base/text.h"
#include "core/base/vectors.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

// A function's name, taken apart into what a rebuild keeps and what it may change.
struct ParsedFunction {
  const FunctionSymbol* symbol = nullptr;
  std::vector<std::string_view> lambdas;  // Each with its scope and number, as in "main::$_0".
  bool is_lambda = false;                 // Its own body, and not a template that takes one.
  std::vector<std::uint32_t> columns;     // Of its code, sorted. Comments and moves leave them as they are.
};

// The qualified name that `text` ends with, cut to its last 256 bytes.
std::string_view LastQualifiedName(std::string_view text) {
  constexpr std::size_t kMaxBytes = 256;
  std::size_t start = text.size();
  for (int depth = 0; start > 0 && text.size() - start < kMaxBytes; --start) {
    const char letter = text[start - 1];
    if (letter == ')' || letter == '>' || letter == '}') ++depth;
    if (letter == '(' || letter == '<' || letter == '{') --depth;
    if (depth < 0 || (depth == 0 && letter == ' ')) break;
  }
  return text.substr(start);
}

// The name without ABI tags and the numbers of "$_0", "{lambda()#1}" and ".__uniq.123".
std::string StableName(ParsedFunction& function) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string_view name = function.symbol->name;
  std::string stable;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t mark = std::min(name.find_first_of("$#[.", at), name.size());
    stable += name.substr(at, mark - at);
    const std::string_view rest = name.substr(mark);
    const auto past_digits = [&](std::size_t skipped) {
      return std::min(name.find_first_not_of(kDigits, mark + skipped), name.size());
    };
    if (rest.starts_with("[abi:") || rest.starts_with("[clone .__uniq")) {
      at = std::min(name.find(']', mark), name.size()) + 1;
      if (stable.ends_with(' ')) stable.pop_back();
    } else if (rest.starts_with(".__uniq.")) {
      at = past_digits(std::string_view(".__uniq.").size());
    } else if (rest.starts_with("$_") || rest.starts_with('#')) {
      stable += rest.front();
      at = rest.front() == '$' ? past_digits(2) : std::min(past_digits(1) + 1, name.size());
      function.lambdas.push_back(LastQualifiedName(name.substr(0, at)));
      function.is_lambda = name.substr(at).starts_with("::operator()");
    } else {
      stable += rest.substr(0, 1);
      at = mark + 1;
    }
  }
  return stable;
}

// Whether every function that both sides know has the same code. If so, no lambda can have been renumbered.
bool LookLikeOneBuild(const SymbolTable& base, const SymbolTable& current) {
  return std::ranges::all_of(base.functions(), [&](const FunctionSymbol& old) {
    const FunctionSymbol* now = current.Find(old.guid);
    return now == nullptr || (old.line() == now->line() && old.positions == now->positions &&
                              (old.calls.empty() || now->calls.empty() || old.calls == now->calls));
  });
}

// The functions that these symbols show to be in their build, whether or not they allocate.
std::vector<Guid> DefinedOrCalled(const SymbolTable& symbols) {
  std::vector<Guid> guids;
  for (const FunctionSymbol& function : symbols.functions()) {
    guids.push_back(function.guid);
    for (const CallTarget& call : function.calls) guids.push_back(call.callee);
  }
  SortDistinct(guids);
  return guids;
}

// Finds the base's functions that have another GUID now. It groups the functions by `StableName`, and aligns the two
// sides of each group in source order, by how alike their code is.
class RenameFinder {
 public:
  struct Rename {
    Guid guid{};
    bool is_unsure = false;
  };
  // From each side to the other. A function that kept its GUID is left out.
  using Renames = BySide<HashMap<Guid, Rename>>;

  RenameFinder(const Question& base, const Question& current)
      : is_one_build_(LookLikeOneBuild(*base.symbols(), *current.symbols())) {
    std::unordered_map<std::string, Group> by_name;
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      const Question& question = side == kBaseSide ? base : current;
      for (FunctionIndex index{}; index < question.profile.Functions(question.stop).size(); ++index) {
        ParsedFunction function{question.names->SymbolOf(index)};
        if (function.symbol == nullptr) continue;
        Group& group = by_name[StableName(function)];
        group[side].push_back(std::move(function));
      }
    }
    // The lambdas come first, since only they tell the instances of a template apart.
    for (const bool of_lambdas : {true, false}) {
      for (auto& [name, group] : by_name) {
        ThrowIfStopped(current.stop);
        if (!group[0].empty() && !group[1].empty() && group[0][0].is_lambda == of_lambdas) PairWithin(group);
      }
    }
    if (!is_one_build_) PairAcrossSignatures(by_name, *base.symbols(), *current.symbols());
  }

  Renames Take() && { return std::move(renames_); }

 private:
  using Group = BySide<std::vector<ParsedFunction>>;

  // Any pair scores 1, and these add to it.
  static constexpr std::uint32_t kSameGuid = 2;
  static constexpr std::uint32_t kSameColumns = 4;  // Times the share of columns in common.
  static constexpr std::uint32_t kSameLambdas = 8;

  // Where one overload has gone from a file and one has come, its parameters were most likely edited.
  void PairAcrossSignatures(const std::unordered_map<std::string, Group>& by_name, const SymbolTable& base,
                            const SymbolTable& current) {
    std::map<std::pair<std::string, std::string_view>, BySide<std::vector<Guid>>> overloads;
    for (const auto& [name, group] : by_name) {
      if (!group[0].empty() && !group[1].empty()) continue;
      const std::size_t side = group[0].empty() ? 1 : 0;
      for (const ParsedFunction& function : group[side]) {
        const FunctionSymbol& symbol = *function.symbol;
        if (!function.lambdas.empty() || symbol.file().empty()) continue;
        overloads[{SplitName(symbol.name).qualified, FileNameOf(symbol.file())}][side].push_back(symbol.guid);
      }
    }
    std::erase_if(overloads, [](const auto& one) { return one.second[0].size() != 1 || one.second[1].size() != 1; });
    if (overloads.empty()) return;
    const std::vector<Guid> in_base = DefinedOrCalled(base);
    const std::vector<Guid> in_current = DefinedOrCalled(current);
    for (const auto& [name, guids] : overloads) {
      const Guid old = guids[0][0];
      const Guid now = guids[1][0];
      if (std::ranges::binary_search(in_current, old) || std::ranges::binary_search(in_base, now)) continue;
      renames_[0][old] = {now, true};
      renames_[1][now] = {old, true};
    }
  }

  void PairWithin(Group& group) {
    auto& [old, now] = group;
    if (old.size() == 1 && now.size() == 1 && old[0].symbol->guid == now[0].symbol->guid) return Pair(old[0], now[0]);
    if (old.size() * now.size() > Alignment::kMaxCells) return;
    for (std::vector<ParsedFunction>& side : group) {
      for (ParsedFunction& function : side) {
        for (const Position& position : function.symbol->positions) function.columns.push_back(position.column);
        std::ranges::sort(function.columns);
      }
      std::ranges::sort(side, {}, [](const ParsedFunction& function) {
        const FunctionSymbol& symbol = *function.symbol;
        return std::tuple(symbol.file(), symbol.line(), symbol.name.size(), std::string_view(symbol.name),
                          std::string_view(symbol.symbol));
      });
    }
    PairExactMatches(old, now);
    const auto score = [&](std::size_t i, std::size_t j) { return Score(old[i], now[j]); };
    const auto partners = Alignment(old.size(), now.size(), score).Partners();
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (partners[i]) Pair(old[i], now[*partners[i]]);
    }
  }

  // Pairs and removes those that only fit each other, in whatever order they come.
  void PairExactMatches(std::vector<ParsedFunction>& old, std::vector<ParsedFunction>& now) {
    std::vector<std::vector<std::size_t>> matches(old.size());
    std::vector<std::size_t> match_counts(now.size());
    for (std::size_t i = 0; i < old.size(); ++i) {
      for (std::size_t j = 0; j < now.size(); ++j) {
        if (!IsExactMatch(old[i], now[j])) continue;
        matches[i].push_back(j);
        ++match_counts[j];
      }
    }
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (matches[i].size() != 1 || match_counts[matches[i][0]] != 1) continue;
      Pair(old[i], now[matches[i][0]]);
      old[i].symbol = now[matches[i][0]].symbol = nullptr;
    }
    for (auto* side : {&old, &now})
      std::erase_if(*side, [](const ParsedFunction& one) { return one.symbol == nullptr; });
  }

  bool IsExactMatch(const ParsedFunction& old, const ParsedFunction& now) const {
    return old.columns == now.columns && Score(old, now) > 0 &&
           (old.is_lambda ? !old.columns.empty() : HasSameLambdas(old, now).value_or(old.lambdas == now.lambdas));
  }

  // Nothing if no body of its lambdas has been paired.
  std::optional<bool> HasSameLambdas(const ParsedFunction& old, const ParsedFunction& now) const {
    std::optional<bool> verdict;
    for (std::size_t i = 0; i < std::min(old.lambdas.size(), now.lambdas.size()) && !old.is_lambda; ++i) {
      if (const auto known = lambdas_.find(old.lambdas[i]); known != lambdas_.end()) {
        verdict = verdict.value_or(true) && known->second.contains(now.lambdas[i]);
      }
    }
    return verdict;
  }

  std::uint32_t Score(const ParsedFunction& old, const ParsedFunction& now) const {
    const bool has_same_guid = old.symbol->guid == now.symbol->guid;
    if (!has_same_guid) {
      const bool is_elsewhere = old.lambdas != now.lambdas || old.symbol->line() != now.symbol->line();
      if (is_one_build_ && is_elsewhere) return 0;
      if (old.symbol->name == now.symbol->name && old.symbol->symbol.find(".__uniq.") == std::string::npos &&
          now.symbol->symbol.find(".__uniq.") == std::string::npos) {
        return 0;  // Two symbols with one name, such as the variants of a constructor, are two functions.
      }
      if (FileNameOf(old.symbol->file()) != FileNameOf(now.symbol->file())) return 0;
    }
    const std::optional<bool> has_same_lambdas = HasSameLambdas(old, now);
    if (has_same_lambdas == false) return 0;
    std::vector<std::uint32_t> shared;
    std::ranges::set_intersection(old.columns, now.columns, std::back_inserter(shared));
    const std::size_t column_count = std::max({old.columns.size(), now.columns.size(), std::size_t{1}});
    return 1 + (has_same_guid ? kSameGuid : 0) +
           static_cast<std::uint32_t>(kSameColumns * shared.size() / column_count) +
           (has_same_lambdas ? kSameLambdas : 0);
  }

  void Pair(const ParsedFunction& old, const ParsedFunction& now) {
    if (old.is_lambda && !now.lambdas.empty()) lambdas_[old.lambdas.back()].insert(now.lambdas.back());
    if (old.symbol->guid == now.symbol->guid) return;
    const bool is_unsure = old.lambdas != now.lambdas && !IsExactMatch(old, now);
    renames_[0][old.symbol->guid] = {now.symbol->guid, is_unsure};
    renames_[1][now.symbol->guid] = {old.symbol->guid, is_unsure};
  }

  const bool is_one_build_;
  std::map<std::string_view, std::set<std::string_view>> lambdas_;  // What each of the base's has become.
  Renames renames_;
};

void FindCounterparts(Question& question, const Question& other, const RenameFinder::Renames& renames,
                      std::size_t side) {
  const FunctionTable& others = other.profile.Functions(other.stop);
  for (const Guid guid : question.profile.Functions(question.stop).guids()) {
    Counterpart& counterpart = question.counterparts.emplace_back();
    if (const auto renamed = renames[side].find(guid); renamed != renames[side].end()) {
      counterpart = {.guid = renamed->second.guid, .is_unsure = renamed->second.is_unsure};
    } else if (!renames[1 - side].contains(guid)) {
      counterpart.guid = guid;
    }
    if (!counterpart.guid || other.names == nullptr) continue;
    counterpart.symbol = other.symbols()->Find(*counterpart.guid);
    const std::optional<FunctionIndex> index = others.Find(*counterpart.guid);
    counterpart.is_system = index && other.names->files()[other.names->FileOf(*index)].is_system;
  }
}

}  // namespace

void PairFunctions(Question& base, Question& current) {
  if (current.filter.has_lines()) {
    Fail(ErrorCode::kBadRequest, "a comparison cannot be filtered by FILE:LINE, since lines move; name the function");
  }
  const bool has_both_names = base.names != nullptr && current.names != nullptr;
  // A side without names could not hide the system frames that only it has, so its bytes would land on other rows.
  if (!has_both_names) base.filter.show_system = current.filter.show_system = true;
  const auto renames = has_both_names ? RenameFinder(base, current).Take() : RenameFinder::Renames();
  FindCounterparts(base, current, renames, kBaseSide);
  FindCounterparts(current, base, renames, kCurrentSide);
}

}  // namespace memprofd

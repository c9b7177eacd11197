// Matches the lines of a function in two builds, without their source text.
//
// Each line with code gets a signature: the columns of its code and the functions that it calls. The two lists of lines
// are aligned in order, as a diff does, with a score for how alike two signatures are. Equal figures in the two
// profiles only break ties, and a match that the signatures alone leave open is marked unsure. Lines that remain, and
// whose signature is unique on both sides, are then paired out of order as moved statements.
//
// If only one build's code is known, the other side is "partial": its lines are only those of the profile's frames.

#include "core/compare/diff_lines.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "core/base/alignment.h"
#include "core/base/vectors.h"

namespace memprofd {
namespace {

// A set, reduced to what makes two quick to compare.
struct SetDigest {
  std::uint64_t hash = 0;
  std::uint64_t bits = 0;  // One for each member, which several may share.

  bool empty() const { return bits == 0; }
  bool Meets(const SetDigest& other) const { return (bits & other.bits) != 0; }
  bool IsWithin(const SetDigest& other) const { return (bits & ~other.bits) == 0; }
  friend auto operator<=>(const SetDigest&, const SetDigest&) = default;
};

SetDigest DigestOf(std::vector<std::uint64_t> members) {
  SortDistinct(members);
  SetDigest digest;
  for (const std::uint64_t member : members) {
    digest.hash = Mix(digest.hash + 1, member);
    digest.bits |= std::uint64_t{1} << member % 64;
  }
  return digest;
}

struct CodeLine {
  std::uint32_t offset = 0;
  SetDigest columns;
  SetDigest shape;  // The columns, counted from the first, which indenting leaves as they are.
  SetDigest callees;
  const Totals* totals = nullptr;  // Null without a row.

  auto signature() const { return std::pair(columns, callees); }
};

bool Agree(const CodeLine& a, const CodeLine& b, Metric metric) {
  return a.totals != nullptr && b.totals != nullptr && (*a.totals)[metric] == (*b.totals)[metric];
}

// One side of one function.
struct FunctionSide {
  const FunctionSymbol* symbol = nullptr;  // Null unless it has positions.
  std::vector<Position> frames;
  std::map<std::uint32_t, const Totals*> rows;
};

bool AllFit(std::span<const Position> frames, const FunctionSymbol& code) {
  return std::ranges::all_of(frames, [&](const Position& frame) {
    return !IsInBody(frame.line_offset) || std::ranges::binary_search(code.positions, frame);
  });
}

// `name_callee` gives the GUID that a callee has in the current profile.
template <typename NameCallee>
std::vector<CodeLine> LinesOf(const FunctionSide& side, const FunctionSymbol* code, bool with_calls,
                              NameCallee name_callee) {
  std::vector<Position> positions = side.frames;
  if (code != nullptr) positions.insert(positions.end(), code->positions.begin(), code->positions.end());
  SortDistinct(positions);
  std::vector<CodeLine> lines;
  for (auto at = positions.begin(); at != positions.end() && IsInBody(at->line_offset);) {
    const std::uint32_t offset = at->line_offset;
    std::vector<std::uint64_t> columns;
    std::vector<std::uint64_t> shape;
    std::vector<std::uint64_t> callees;
    for (; at != positions.end() && at->line_offset == offset; ++at) {
      if (at->column != 0) {
        columns.push_back(at->column);
        shape.push_back(at->column - columns.front());
      }
      for (const CallTarget& call : with_calls ? code->CallsAt(*at) : std::span<const CallTarget>()) {
        callees.push_back(Bits(name_callee(call.callee)));
      }
    }
    const auto row = side.rows.find(offset);
    lines.push_back({offset, DigestOf(std::move(columns)), DigestOf(std::move(shape)), DigestOf(std::move(callees)),
                     row != side.rows.end() ? row->second : nullptr});
  }
  return lines;
}

// Aligns the lines of one function.
class LineAligner {
 public:
  using Lines = BySide<std::vector<CodeLine>>;

  // Of a `partial` side only the frames are known, and not its code.
  LineAligner(Lines lines, std::optional<std::size_t> partial) : lines_(std::move(lines)), partial_(partial) {
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      matches_[side].resize(lines_[side].size());
      for (std::size_t i = 0; i < lines_[side].size(); ++i) alike_[lines_[side][i].signature()][side].push_back(i);
    }
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      for (const CodeLine& line : lines_[side]) {
        const auto& [old, now] = alike_[line.signature()];
        has_unique_match_[side].push_back(!partial_ && old.size() == 1 && now.size() == 1 && !line.callees.empty());
      }
    }
    AlignAll();
    JoinMoved();
    if (partial_ && !IsConfirmed()) KeepOffsets();
  }

  template <typename Visit>
  void ForEach(std::size_t side, Visit visit) const {
    for (std::size_t i = 0; i < lines_[side].size(); ++i) visit(lines_[side][i].offset, matches_[side][i]);
  }

 private:
  // Scores. kWeak is for two lines that have only their place between others in common.
  static constexpr std::uint32_t kWeak = 1;
  static constexpr std::uint32_t kSameShape = 2;
  static constexpr std::uint32_t kSameColumns = 3;
  static constexpr std::uint32_t kSomeCallees = 2;
  static constexpr std::uint32_t kSameCallees = 6;
  // Those scores are multiplied by this, so that the tie scores never outweigh them.
  static constexpr std::uint32_t kPoint = 1 << 14;

  std::uint32_t CodeScore(std::size_t i, std::size_t j) const {
    const CodeLine& old = lines_[0][i];
    const CodeLine& now = lines_[1][j];
    if (partial_) {
      const auto [part, whole] = *partial_ == kBaseSide ? std::pair(&old, &now) : std::pair(&now, &old);
      return part->columns.IsWithin(whole->columns) ? kWeak + (whole->totals != nullptr ? kSameColumns : 0) : 0;
    }
    if (old.callees.empty() != now.callees.empty()) return 0;
    const std::uint32_t by_columns = old.columns == now.columns ? kSameColumns
                                     : old.shape == now.shape   ? kSameShape
                                                                : 0;
    if (old.callees.empty()) return kWeak + by_columns;
    if (old.callees == now.callees) return kWeak + kSameCallees + by_columns;
    if (has_unique_match_[0][i] || has_unique_match_[1][j]) return 0;
    return old.callees.Meets(now.callees) ? kWeak + kSomeCallees + by_columns : kWeak;
  }

  // Of several lines that look alike, the one with the same figures is likely the same.
  std::uint32_t TieScore(std::size_t i, std::size_t j) const {
    const CodeLine& old = lines_[0][i];
    const CodeLine& now = lines_[1][j];
    return (Agree(old, now, Metric::kTotalSize) ? 8 : 0) + (Agree(old, now, Metric::kAllocCount) ? 2 : 0) +
           ((old.totals != nullptr) == (now.totals != nullptr) ? 2 : 0) + (old.offset == now.offset ? 1 : 0);
  }

  void Join(std::size_t i, std::size_t j, bool is_unsure) {
    matches_[0][i] = {lines_[1][j].offset, is_unsure};
    matches_[1][j] = {lines_[0][i].offset, is_unsure};
  }

  // A function that is too long for one table is cut: first at a line whose signature is unique, or else in the middle.
  void AlignAll() {
    std::vector<std::array<std::size_t, 4>> parts = {{0, lines_[0].size(), 0, lines_[1].size()}};
    while (!parts.empty()) {
      const auto [i, i_end, j, j_end] = parts.back();
      parts.pop_back();
      if ((i_end - i) * (j_end - j) <= Alignment::kMaxCells) {
        AlignPart(i, i_end - i, j, j_end - j);
        continue;
      }
      std::pair cut(std::midpoint(i, i_end), std::midpoint(j, j_end));
      std::size_t at = cut.first;
      const auto match_of = [&](std::size_t line) { return alike_[lines_[0][line].signature()][1][0]; };
      const std::size_t last = std::midpoint(at, i_end);
      while (at < last && (!has_unique_match_[0][at] || match_of(at) <= j || match_of(at) >= j_end)) ++at;
      if (at < last) cut = {at, match_of(at)};
      is_cut_arbitrarily_ |= at == last;
      parts.push_back({i, cut.first, j, cut.second});
      parts.push_back({cut.first, i_end, cut.second, j_end});
    }
  }

  void AlignPart(std::size_t first_old, std::size_t old_count, std::size_t first_new, std::size_t new_count) {
    const Alignment by_code(old_count, new_count,
                            [&](std::size_t i, std::size_t j) { return CodeScore(first_old + i, first_new + j); });
    const Alignment by_all(old_count, new_count, [&](std::size_t i, std::size_t j) {
      const std::uint32_t score = by_code.ScoreOf(i, j);
      return score == 0 ? 0 : score * kPoint + TieScore(first_old + i, first_new + j);
    });
    const Alignment::Ambiguities ambiguous = by_code.FindAmbiguities();
    const bool is_guess = partial_ || is_cut_arbitrarily_;
    for (std::size_t j = 0; j < new_count; ++j) matches_[1][first_new + j].is_unsure = is_guess || ambiguous.right[j];
    const std::vector<std::optional<std::size_t>> partners = by_all.Partners();
    for (std::size_t i = 0; i < old_count; ++i) {
      matches_[0][first_old + i].is_unsure = is_guess || ambiguous.left[i];
      if (const std::optional<std::size_t> j = partners[i]) {
        Join(first_old + i, first_new + *j,
             is_guess || ambiguous.left[i] || ambiguous.right[*j] || by_code.ScoreOf(i, *j) == kWeak);
      }
    }
  }

  // A statement that has moved past others is known by having the only such columns and callees.
  void JoinMoved() {
    for (std::size_t i = 0; i < lines_[0].size(); ++i) {
      if (!has_unique_match_[0][i]) continue;
      const std::size_t j = alike_[lines_[0][i].signature()][1][0];
      const bool are_free = !matches_[0][i].line_offset && !matches_[1][j].line_offset;
      if (are_free || matches_[0][i].line_offset == lines_[1][j].offset) Join(i, j, false);
    }
  }

  // A partial side fits many alignments by chance. This one is trusted if it places every line, of at least three, or
  // if a line that it moves has the same bytes on both sides.
  bool IsConfirmed() const {
    constexpr std::size_t kSeveral = 3;
    const std::vector<CodeLine>& part = lines_[*partial_];
    std::size_t placed = 0;
    for (std::size_t i = 0; i < part.size(); ++i) {
      const std::optional<std::uint32_t> offset = matches_[*partial_][i].line_offset;
      if (!offset) continue;
      ++placed;
      const CodeLine& other = *std::ranges::lower_bound(lines_[1 - *partial_], *offset, {}, &CodeLine::offset);
      if (*offset != part[i].offset && Agree(part[i], other, Metric::kTotalSize)) return true;
    }
    return placed == part.size() && placed >= kSeveral;
  }

  void KeepOffsets() {
    for (const std::size_t side : {kBaseSide, kCurrentSide}) {
      for (std::size_t i = 0; i < lines_[side].size(); ++i) matches_[side][i] = {lines_[side][i].offset, true};
    }
  }

  const Lines lines_;
  const std::optional<std::size_t> partial_;
  std::map<std::pair<SetDigest, SetDigest>, BySide<std::vector<std::size_t>>> alike_;
  BySide<std::vector<bool>> has_unique_match_;
  BySide<std::vector<LineMatch>> matches_;
  bool is_cut_arbitrarily_ = false;
};

const FunctionSymbol* WithPositions(const FunctionSymbol* symbol) {
  return symbol != nullptr && !symbol->positions.empty() ? symbol : nullptr;
}

bool HasSameCode(const FunctionSymbol& old, const FunctionSymbol& now) {
  const auto is_same = [](const CallTarget& a, const CallTarget& b) {
    return a.position == b.position && a.callee == b.callee;
  };
  return old.positions == now.positions &&
         (old.calls.empty() || now.calls.empty() || std::ranges::equal(old.calls, now.calls, is_same));
}

// The functions that may have changed, by their GUID on each side.
using ChangedFunctions = std::map<BySide<Guid>, BySide<FunctionSide>>;

// Calls `visit(the function's two GUIDs, its two symbols)` if it has a counterpart and either has positions.
template <typename Visit>
void WithBothSides(const Question& question, std::size_t side, FunctionIndex function, Visit visit) {
  const Counterpart& other = question.counterparts[function];
  std::array symbols = {WithPositions(question.SymbolOf(function)), WithPositions(other.symbol)};
  if (!other.guid || (symbols[0] == nullptr && symbols[1] == nullptr)) return;
  std::array guids = {question.profile.Functions().guids()[function], *other.guid};
  if (side == kCurrentSide) {
    std::swap(guids[0], guids[1]);
    std::swap(symbols[0], symbols[1]);
  }
  visit(guids, symbols);
}

// A function may have changed if its two symbols differ, or if a frame does not fit the one that there is.
ChangedFunctions FindChanged(const BySide<const Question*>& questions) {
  ChangedFunctions changed;
  for (const std::size_t side : {kBaseSide, kCurrentSide}) {
    const Question& question = *questions[side];
    const FunctionTable& functions = question.profile.Functions();
    const auto note = [&](const BySide<Guid>& guids, const BySide<const FunctionSymbol*>& symbols) {
      changed.try_emplace(guids, std::array{FunctionSide{symbols[0]}, FunctionSide{symbols[1]}});
    };
    for (FunctionIndex function{}; function < functions.size(); ++function) {
      WithBothSides(question, side, function, [&](const auto& guids, const auto& symbols) {
        if (symbols[0] != nullptr && symbols[1] != nullptr && !HasSameCode(*symbols[0], *symbols[1]))
          note(guids, symbols);
      });
    }
    const std::span<const Frame> frames = question.profile.Frames().frames();
    for (FrameIndex frame{}; frame < frames.size(); ++frame) {
      const Position position{frames[frame].line_offset, frames[frame].column};
      WithBothSides(question, side, functions.Of(frame), [&](const auto& guids, const auto& symbols) {
        if (!AllFit({&position, 1}, *symbols[symbols[side] != nullptr ? side : 1 - side])) note(guids, symbols);
      });
    }
    ThrowIfStopped(question.stop);
  }
  return changed;
}

void AddFramesAndRows(ChangedFunctions& changed, std::size_t side, const Question& question,
                      std::span<const PlaceRow> rows) {
  HashMap<Guid, FunctionSide*> by_guid;
  for (auto& [guids, sides] : changed) by_guid[guids[side]] = &sides[side];
  for (const Frame& frame : changed.empty() ? std::span<const Frame>() : question.profile.Frames().frames()) {
    const auto found = by_guid.find(frame.guid);
    if (found != by_guid.end()) found->second->frames.push_back({frame.line_offset, frame.column});
  }
  for (const PlaceRow& row : rows) {
    const auto found = by_guid.find(row.place.guid);
    if (found != by_guid.end()) found->second->rows[row.place.line_offset] = &row.totals.total;
  }
}

// Nothing if there is no code to go by.
std::optional<LineAligner> Align(const BySide<FunctionSide>& sides, const Question& base) {
  const auto& [old, now] = sides;
  const auto as_it_is = [](Guid callee) { return callee; };
  if (old.symbol != nullptr && now.symbol != nullptr && !HasSameCode(*old.symbol, *now.symbol)) {
    const auto as_it_is_now = [&](Guid callee) {
      const std::optional<FunctionIndex> index = base.profile.Functions().Find(callee);
      return index ? base.counterparts[*index].guid.value_or(callee) : callee;
    };
    const bool with_calls = !old.symbol->calls.empty() && !now.symbol->calls.empty();
    return LineAligner(
        {LinesOf(old, old.symbol, with_calls, as_it_is_now), LinesOf(now, now.symbol, with_calls, as_it_is)},
        std::nullopt);
  }
  // One build's code is known, so the other side's frames are laid over it.
  for (const std::size_t known : {kBaseSide, kCurrentSide}) {
    const FunctionSymbol* code = sides[known].symbol;
    if (code == nullptr || sides[known].frames.empty() || !AllFit(sides[known].frames, *code)) continue;
    return LineAligner({LinesOf(old, known == kBaseSide ? code : nullptr, false, as_it_is),
                        LinesOf(now, known == kCurrentSide ? code : nullptr, false, as_it_is)},
                       1 - known);
  }
  return std::nullopt;
}

}  // namespace

void MatchLines(const Question& base, const Question& current, std::span<const PlaceRow> base_rows,
                std::span<const PlaceRow> current_rows,
                const std::function<void(std::size_t side, const Place&, LineMatch)>& visit) {
  if (base.names == nullptr && current.names == nullptr) return;
  ChangedFunctions changed = FindChanged({&base, &current});
  AddFramesAndRows(changed, kBaseSide, base, base_rows);
  AddFramesAndRows(changed, kCurrentSide, current, current_rows);
  for (const auto& entry : changed) {
    ThrowIfStopped(current.stop);
    const BySide<FunctionSide>& sides = entry.second;
    if (sides[0].rows.empty() && sides[1].rows.empty()) continue;
    const std::optional<LineAligner> aligner = Align(sides, base);
    for (std::size_t side = 0; side < 2 && aligner; ++side) {
      const bool is_ambiguous = sides[side].symbol != nullptr && sides[side].symbol->is_ambiguous();
      aligner->ForEach(side, [&](std::uint32_t offset, LineMatch match) {
        match.is_unsure |= is_ambiguous;
        visit(side, {entry.first[side], offset}, match);
      });
    }
  }
}

}  // namespace memprofd

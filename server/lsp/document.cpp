#include "server/lsp/document.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/error.h"
#include "core/source/code_text.h"
#include "server/lsp/framing.h"

namespace memprofd::lsp {
namespace {

std::optional<MappedLine> Follow(const LineMap& map, std::size_t reported_line) {
  return reported_line != 0 && reported_line <= map.size() ? map[reported_line - 1] : std::nullopt;
}

}  // namespace

const PlacedLine* Placement::Find(std::size_t compiled_line) const {
  const auto found = std::ranges::find(lines, compiled_line, [](const PlacedLine& row) { return row.figures->line; });
  return found == lines.end() ? nullptr : &*found;
}

Document::Document(Path path, Path workspace, std::string text)
    : path_(std::move(path)),
      workspace_(std::move(workspace)),
      baseline_(ReadSource(path_).value_or(text)),
      text_(std::move(text)) {}

void Document::SetText(std::string text) {
  text_ = std::move(text);
  placement_.reset();
  has_changed_ = true;
}

void Document::Apply(std::span<const Edit> edits) {
  std::string edited = ApplyEdits(text_, edits);
  if (edited.size() > kMaxMessageBytes) Fail(ErrorCode::kTooLarge, "a buffer may have {} bytes", kMaxMessageBytes);
  SetText(std::move(edited));
}

void Document::SetReport(FileReport report) {
  const bool has_same_lines =
      std::ranges::equal(report.lines, report_.lines, {}, &LineFigures::line, &LineFigures::line);
  report_ = std::move(report);
  placement_.reset();
  has_changed_ = true;
  match_ = MatchSource(report_, path_, baseline_, workspace_);
  ConsiderSavedText(!has_same_lines || !AreLinesMovedIn(ReadSource(path_).value_or(baseline_)));
}

void Document::ConsiderSavedText(bool wins_ties) {
  if (report_.file.empty()) return;
  std::optional<std::string> saved = ReadSource(path_);
  if (!saved || *saved == baseline_) return;
  SourceMatch match = MatchSource(report_, path_, *saved, workspace_);
  if (match.similarity + (wins_ties ? 1 : 0) <= match_.similarity) return;
  baseline_ = std::move(*saved);
  match_ = std::move(match);
}

bool Document::AreLinesMovedIn(std::string_view text) const {
  if (report_.lines.empty()) return false;
  const LineMap map = MapLines(SplitLines(baseline_), SplitLines(text));
  return std::ranges::any_of(report_.lines, [&](const LineFigures& row) {
    const std::optional<MappedLine> now = Follow(map, row.line);
    return now && now->line + 1 != row.line;
  });
}

const Placement& Document::Place() {
  if (placement_) return *placement_;
  // The user may have checked out the profiled revision since.
  if (!match_.is_same_file || match_.is_changed) ConsiderSavedText(false);
  Placement placement;
  if (match_.is_same_file) PlaceRows(placement);
  return placement_.emplace(std::move(placement));
}

const FunctionFigures* Document::FunctionAt(std::size_t line) {
  const CodeText code(text_);
  const PlacedFunction* innermost = nullptr;
  const auto rank = [](const PlacedFunction& one) {
    return std::pair(one.line, one.figures->total[Metric::kTotalSize]);
  };
  for (const PlacedFunction& function : Place().functions) {
    if (function.line > line || line >= code.StatementAt(function.line + 1).last_line) continue;
    if (innermost == nullptr || rank(function) > rank(*innermost)) innermost = &function;
  }
  return innermost != nullptr ? innermost->figures : nullptr;
}

void Document::PlaceRows(Placement& placement) const {
  const Lines lines = SplitLines(text_);
  const std::vector<FunctionFigures>& functions = report_.functions;
  const LineMap map = MapLines(SplitLines(baseline_), lines);
  placement.is_file_changed = match_.is_changed;
  std::unordered_map<std::string_view, std::size_t> by_guid;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    by_guid.emplace(functions[i].guid, i);
    const FunctionPlace& place = match_.places[i];
    if (place.kind == FunctionPlace::Kind::kLost) {
      ++placement.lost_functions;
    } else if (const std::optional<MappedLine> now = Follow(map, place.line)) {
      placement.functions.push_back({&functions[i], now->line, place.kind == FunctionPlace::Kind::kEdited});
    }
  }
  for (const LineFigures& row : report_.lines) {
    // A line that an #include or a #line has put into a function of another file has no function here.
    const auto owner = by_guid.find(row.guid);
    const FunctionPlace whole_file{.kind =
                                       match_.is_changed ? FunctionPlace::Kind::kLost : FunctionPlace::Kind::kInPlace};
    const bool has_owner = owner != by_guid.end();
    const FunctionPlace& place = has_owner ? match_.places[owner->second] : whole_file;
    const auto offset = static_cast<std::uint32_t>(row.line - (has_owner ? functions[owner->second].line : 0));
    const std::optional<MappedLine> now = Follow(map, place.LineAt(offset).value_or(0));
    if (!now) continue;
    const std::string_view text = lines[now->line];
    placement.lines.push_back({.figures = &row,
                               .is_stale = has_owner && functions[owner->second].is_stale,
                               .indent = std::min(text.find_first_not_of(" \t"), text.size()),
                               .end = {now->line, Utf16Length(text)},
                               .is_edited = now->is_edited || place.kind == FunctionPlace::Kind::kEdited});
  }
}

}  // namespace memprofd::lsp

#include "server/lsp/document.h"

#include <algorithm>

#include "core/base/error.h"
#include "server/lsp/framing.h"

namespace memprofd::lsp {
namespace {

std::optional<MappedLine> Follow(const LineMap& map, std::size_t reported_line) {
  return reported_line != 0 && reported_line <= map.size() ? map[reported_line - 1] : std::nullopt;
}

// For each function, whether it or one around it is stale. The lines after a lambda belong to the outer function.
std::vector<bool> StaleStretches(const std::vector<FunctionFigures>& functions) {
  std::vector<bool> stretches;
  const FunctionFigures* outer = nullptr;
  for (const FunctionFigures& function : functions) {
    if (outer == nullptr || !function.short_name.starts_with(outer->short_name + "::")) outer = &function;
    stretches.push_back(function.is_stale || outer->is_stale);
  }
  return stretches;
}

}  // namespace

Document::Document(Path path, Path workspace, std::string text)
    : path_(std::move(path)),
      workspace_(std::move(workspace)),
      baseline_(ReadSource(path_).value_or(text)),
      text_(std::move(text)) {}

void Document::SetText(std::string text) {
  text_ = std::move(text);
  placement_.reset();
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
  match_ = MatchSource(report_, path_, baseline_, workspace_);
  ConsiderSavedText(!has_same_lines || !AreLinesMovedIn(ReadSource(path_).value_or(baseline_)));
}

void Document::ConsiderSavedText(bool wins_ties) {
  if (report_.file.empty()) return;
  std::optional<std::string> saved = ReadSource(path_);
  if (!saved || *saved == baseline_) return;
  SourceMatch match = MatchSource(report_, path_, *saved, workspace_);
  if (match.in_place_count + (wins_ties ? 1 : 0) <= match_.in_place_count) return;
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
  if (!match_.is_same_file || std::ranges::count(match_.is_moved, true) != 0) ConsiderSavedText(false);
  Placement placement;
  if (match_.is_same_file) PlaceRows(placement);
  return placement_.emplace(std::move(placement));
}

void Document::PlaceRows(Placement& placement) const {
  const Lines lines = SplitLines(text_);
  const std::vector<FunctionFigures>& functions = report_.functions;
  placement.map = MapLines(SplitLines(baseline_), lines);
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (match_.is_moved[i]) {
      ++placement.moved_functions;
    } else if (const std::optional<MappedLine> now = Follow(placement.map, functions[i].line)) {
      placement.functions.push_back({&functions[i], now->line});
    }
  }
  const std::vector<bool> is_stale = StaleStretches(functions);
  for (const LineFigures& row : report_.lines) {
    // A line is taken to belong to the last function that starts at or before it.
    const std::size_t started =
        std::ranges::upper_bound(functions, row.line, {}, &FunctionFigures::line) - functions.begin();
    const std::optional<MappedLine> now = Follow(placement.map, row.line);
    if (!now || (started != 0 && match_.is_moved[started - 1])) continue;
    placement.lines.push_back({.figures = &row,
                               .end = {now->line, Utf16Length(lines[now->line])},
                               .is_edited = now->is_edited,
                               .is_stale = started != 0 && is_stale[started - 1]});
  }
}

}  // namespace memprofd::lsp

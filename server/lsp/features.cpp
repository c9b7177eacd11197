#include "server/lsp/features.h"

#include <span>

#include "server/lsp/json_access.h"

namespace memprofd::lsp {
namespace {

const std::string& RequireText(const Json& value, std::string_view name) {
  if (!value.is_string()) Fail(ErrorCode::kBadRequest, "{} has to be a string", name);
  return value.get_ref<const std::string&>();
}

TextPosition RequirePosition(const Json& position) {
  const Json& line = Dig(position, "line");
  const Json& character = Dig(position, "character");
  if (!line.is_number_unsigned() || !character.is_number_unsigned()) {
    Fail(ErrorCode::kBadRequest, "a position needs a line and a character, both counted from 0");
  }
  return {line.get<std::size_t>(), character.get<std::size_t>()};
}

Path DocumentPath(const Json& params) {
  return PathOfUri(RequireText(Dig(params, "textDocument", "uri"), "textDocument.uri"));
}

Json PositionJson(TextPosition position) { return {{"line", position.line}, {"character", position.character}}; }

Json RangeJson(std::size_t line, std::size_t length) {
  return {{"start", PositionJson({line, 0})}, {"end", PositionJson({line, length})}};
}

Json LensJson(std::size_t line, const std::string& title, const std::string& details) {
  return {{"range", RangeJson(line, 0)},
          {"command", {{"title", title}, {"command", kShowCommand}, {"arguments", Json::array({InertText(details)})}}}};
}

// A template can have hundreds of instances on one line. They may share contexts, so their figures do not add up.
void AddLenses(const FileReport& report, std::vector<const PlacedFunction*> functions, std::optional<Metric> metric,
               Json& lenses) {
  constexpr std::size_t kMaxLensesPerLine = 3;
  const std::size_t line = functions.front()->line;
  std::ranges::sort(functions, std::greater(), [&](const PlacedFunction* function) {
    const Figures& total = function->figures->total;
    return std::tuple(total[metric.value_or(Metric::kTotalSize)], total.contexts,
                      std::string_view(function->figures->name));
  });
  for (const PlacedFunction* function : std::span(functions).first(std::min(functions.size(), kMaxLensesPerLine))) {
    lenses.push_back(LensJson(line, LensTitle(report, *function, metric), FunctionDetails(*function->figures)));
  }
  if (functions.size() <= kMaxLensesPerLine) return;
  const std::string rest = fmt::format("{} more", functions.size() - kMaxLensesPerLine);
  lenses.push_back(LensJson(line, rest, rest + " functions start on this line; the explorer lists them all"));
}

bool HasNoneOf(std::optional<Metric> metric, const Figures& figures) { return metric && figures[*metric] == 0U; }

// Waits for the document's figures, and gives `otherwise` if it has none.
Attempt WithFigures(Workspace& workspace, const Json& params, Json otherwise,
                    std::function<std::optional<Json>(Document&, bool is_late)> answer) {
  return [&workspace, path = DocumentPath(params), otherwise = std::move(otherwise),
          answer = std::move(answer)](bool is_late) -> std::optional<Json> {
    if (Document* document = workspace.Load(path)) {
      if (workspace.IsWaiting(*document) && !is_late) return std::nullopt;
      if (workspace.HasFigures(*document)) return answer(*document, is_late);
      workspace.NoteUnanswered(*document);
    }
    return std::make_optional(otherwise);
  };
}

}  // namespace

Attempt PlanInlayHints(Workspace& workspace, const Json& params, std::optional<Metric> metric) {
  // Whole lines count: editors end the range at the start of the last line that they show.
  const std::size_t first = RequirePosition(Dig(params, "range", "start")).line;
  const std::size_t last = RequirePosition(Dig(params, "range", "end")).line;
  return WithFigures(workspace, params, Json::array(), [first, last, metric](Document& document, bool) {
    Json hints = Json::array();
    for (const PlacedLine& line : document.Place().lines) {
      if (line.end.line < first || line.end.line > last || HasNoneOf(metric, line.figures->total)) continue;
      hints.push_back({{"position", PositionJson(line.end)},
                       {"label", HintLabel(document.report(), line, metric)},
                       {"paddingLeft", true}});
    }
    return std::make_optional(std::move(hints));
  });
}

Attempt PlanCodeLenses(Workspace& workspace, const Json& params, std::optional<Metric> metric) {
  return WithFigures(workspace, params, Json::array(), [metric](Document& document, bool) {
    const Placement& placement = document.Place();
    Json lenses = Json::array();
    if (const std::string note = FileNote(document.report(), placement); !note.empty()) {
      lenses.push_back(LensJson(0, note, note));
    }
    std::map<std::size_t, std::vector<const PlacedFunction*>> by_line;
    for (const PlacedFunction& function : placement.functions) {
      if (!HasNoneOf(metric, function.figures->total)) by_line[function.line].push_back(&function);
    }
    for (auto& [line, functions] : by_line) AddLenses(document.report(), std::move(functions), metric, lenses);
    return std::make_optional(std::move(lenses));
  });
}

Attempt PlanHover(Workspace& workspace, const Json& params, HoverStyle style) {
  const std::size_t asked_line = RequirePosition(Dig(params, "position")).line;
  auto answer = [&workspace, asked_line, style = std::move(style), pending = std::shared_ptr<const ContextsAnswer>(),
                 pending_line = std::size_t{0}](Document& document, bool is_late) mutable -> std::optional<Json> {
    const std::vector<PlacedLine>& lines = document.Place().lines;
    const auto line = std::ranges::find(lines, asked_line, [](const PlacedLine& placed) { return placed.end.line; });
    if (line == lines.end()) return std::make_optional<Json>();
    if (std::exchange(pending_line, line->figures->line) != line->figures->line || pending == nullptr) {
      const bool can_sort = style.metric && line->figures->total[*style.metric];
      pending = workspace.AskContexts(document.report(), pending_line, can_sort ? style.metric : std::nullopt);
    }
    if (!pending->is_done && !is_late) return std::nullopt;
    style.link = [&](const CallFrame& frame) { return workspace.Locate(frame, document); };
    const Json contents = {{"kind", style.is_markdown ? "markdown" : "plaintext"},
                           {"value", HoverText(document.report(), *line, pending->contexts, style)}};
    return std::make_optional(Json{{"contents", contents}, {"range", RangeJson(asked_line, line->end.character)}});
  };
  return WithFigures(workspace, params, nullptr, std::move(answer));
}

Attempt PlanPlace(Workspace& workspace, const Json& params) {
  const Json& asked = Dig(params, "line");
  if (!asked.is_number_unsigned()) Fail(ErrorCode::kBadRequest, "line has to be a number, counted from 1");
  return WithFigures(workspace, params, nullptr, [line = asked.get<std::size_t>()](Document& document, bool) {
    const PlacedLine* now = document.Place().Find(line);
    return std::make_optional(now == nullptr ? Json() : PositionJson({now->end.line, now->indent}));
  });
}

Attempt PlanFunction(Workspace& workspace, const Json& params) {
  const std::size_t line = RequirePosition(Dig(params, "position")).line;
  return WithFigures(workspace, params, nullptr, [line](Document& document, bool) {
    const FunctionFigures* function = document.FunctionAt(line);
    return std::make_optional(function == nullptr ? Json() : Json{{"guid", function->guid}});
  });
}

Json DiagnosticsJson(const Workspace& workspace, Document& document) {
  constexpr int kHintSeverity = 4;
  Json diagnostics = Json::array();
  for (const LineFinding& finding : workspace.findings()) {
    if (finding.file.empty() || finding.file != document.report().file) continue;
    const PlacedLine* line = document.Place().Find(finding.line);
    if (line == nullptr) continue;
    const Json range = {{"start", PositionJson({line->end.line, line->indent})}, {"end", PositionJson(line->end)}};
    diagnostics.push_back({{"range", range},
                           {"severity", kHintSeverity},
                           {"source", "memprofd"},
                           {"code", InertText(finding.kind)},
                           {"message", FindingMessage(finding, *line)}});
  }
  return diagnostics;
}

Json OverviewJson(const Workspace& workspace) {
  Json metrics = Json::array();
  for (const MetricTraits& metric : kMetrics) {
    metrics.push_back({{"name", metric.name}, {"title", metric.title}, {"help", metric.help}});
  }
  Json findings = Json::array();
  for (const LineFinding& finding : workspace.findings()) {
    findings.push_back({{"kind", InertText(finding.kind)},
                        {"summary", InertText(finding.summary)},
                        {"advice", InertText(finding.advice)},
                        {"function", InertText(finding.function)},
                        {"guid", finding.guid},
                        {"file", finding.file},
                        {"line", finding.line},
                        {"share", finding.share}});
  }
  const ProfileState* state = workspace.profile();
  return {{"profile", state != nullptr ? state->name : ""},
          {"profiles", state != nullptr ? state->served : std::vector<std::string>()},
          {"problem", InertText(workspace.problem())},
          {"metrics", std::move(metrics)},
          {"findings", std::move(findings)}};
}

void OpenDocument(Workspace& workspace, const Json& params) {
  workspace.Open(DocumentPath(params), RequireText(Dig(params, "textDocument", "text"), "textDocument.text"));
}

void ChangeDocument(Workspace& workspace, const Json& params) {
  Document* document = workspace.FindOpen(DocumentPath(params));
  if (document == nullptr) return;
  std::vector<Edit> edits;
  for (const Json& change : Dig(params, "contentChanges")) {
    Edit& edit = edits.emplace_back(Edit{.text = RequireText(Dig(change, "text"), "the text of a change")});
    if (const Json& range = Dig(change, "range"); !range.is_null()) {
      edit.start = RequirePosition(Dig(range, "start"));
      edit.end = RequirePosition(Dig(range, "end"));
    }
  }
  document->Apply(edits);
}

void CloseDocument(Workspace& workspace, const Json& params) { workspace.Close(DocumentPath(params)); }

}  // namespace memprofd::lsp

#include "server/report/report.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/compare/diff_functions.h"
#include "core/query/selection.h"
#include "core/query/source_report.h"
#include "core/source/source_text.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "server/api/results.h"
#include "server/api/route.h"

// Collects the data that server/ui/report/report_types.js describes. Typed results decide what it holds. Rows and
// totals are then embedded as the routes write them, since the page shares the explorer's widgets.
namespace memprofd {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxReportBytes = 5'000'000;
constexpr std::size_t kMaxReportTextBytes = 1000;
constexpr std::size_t kExcerptMargin = 3;
constexpr std::size_t kTimelineRows = 6;

// How much a report holds for each metric.
struct ReportDetail {
  std::size_t flame_nodes;
  std::size_t rows;
};

constexpr ReportDetail kFullDetail{.flame_nodes = 6000, .rows = 50};

void ClipTexts(Json& value) {
  if (value.is_structured()) std::ranges::for_each(value, ClipTexts);
  if (value.is_string()) value = Clipped(std::move(value.get_ref<std::string&>()), kMaxReportTextBytes);
}

// The wanted lines by their numbers, which count CR, LF and CR LF as compilers do.
std::map<std::size_t, std::string> NumberedLines(std::string_view text, const std::set<std::size_t>& wanted) {
  std::map<std::size_t, std::string> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (wanted.contains(number)) lines[number] = text.substr(0, end);
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

Json EmbeddedTotals(const Totals& totals, const MetricSet& metrics) {
  JsonWriter json;
  WriteTotalsMember(json.BeginObject(), "totals", totals, metrics);
  return Json::parse(json.EndObject().view())["totals"];
}

// A shorter report is cut from the tables and excerpts of the full one. Only its flame graphs are built again.
class ReportCollector {
 public:
  ReportCollector(Call& call, const ReportPlan& plan)
      : call_(call),
        plan_(plan),
        head_(
            {{"version", MEMPROFD_VERSION}, {"profile", plan.title}, {"base", nullptr}, {"warnings", CaveatsOf(call)}}),
        findings_(AskFindings(call)),
        envelope_(findings_.envelope),
        question_(call.Ask(call.Open())) {
    const Json summary = Json::parse(AnswerSummary(call).body);
    for (const char* key : {"totals", "metrics", "thresholds", "hide"}) head_[key] = summary[key];
    const Json findings = Json::parse(FindingsBody(call, findings_));
    for (const char* key : {"findings", "unavailable", "suggested_hide"}) head_[key] = findings[key];
    for (Json& finding : head_["findings"]) finding.erase("stacks");  // The flame graph has them.
    head_["has_names"] = question_.names != nullptr;
    head_["timeline"] = nullptr;
    if (envelope_.metrics.is_recorded()) {
      const Timeline timeline = BuildTimeline(question_, GroupBy::kLine, {.limit = kTimelineRows});
      head_["timeline"] = Json::parse(TimelineJson(envelope_, GroupBy::kLine, timeline));
      head_["timeline"]["next"] = nullptr;
    }
    if (call.used().size() == 1) return;
    const Generation& base = *call.used().back().generation;
    pair_.emplace(Pair{call.Ask(base), question_, call.EnvelopeOf(base)});
    PairFunctions(pair_->base, pair_->current);
    head_["base"] = {{"name", plan.base_title},
                     {"totals", EmbeddedTotals(Selection(pair_->base).Sum(), base.profile().metrics())},
                     {"scale", plan.base_scale.value_or(Scale()).factor()},
                     {"normalize", !plan.base_scale}};
  }

  // No call may ask for more detail than the one before.
  Report Collect(const ReportDetail& detail) {
    detail_ = detail;
    functions_ = Json::array();
    function_indexes_.clear();
    files_.clear();
    Json data = head_;
    for (std::size_t i = 0; i < data["findings"].size(); ++i)
      AddSource(data["findings"][i], findings_.findings.rows[i].place);
    data["measures"] = Json::object();
    for (const Metric metric : kAllMetrics) {
      if (TraitsOf(metric).is_primary && envelope_.metrics.Has(metric))
        data["measures"][std::string(NameOf(metric))] = Measure(metric);
    }
    data["functions"] = functions_;
    data["sources"] = source_roots().empty() ? Json() : Excerpts();
    ClipTexts(data);
    const auto has_code = [](const auto& file) { return file.second.has_value(); };
    return {ReportPage(data), !excerpts_.empty() && std::ranges::none_of(excerpts_, has_code)};
  }

 private:
  // The two questions after PairFunctions.
  struct Pair {
    Question base;
    Question current;
    Envelope base_envelope;
  };
  struct WantedFile {
    std::size_t index = 0;
    std::set<std::size_t> lines;
  };
  struct Excerpt {
    std::map<std::size_t, std::string> code;
    TextFit fit{};
    std::vector<PlaceRow> lines;
  };

  std::span<const std::string> source_roots() const { return call_.services().settings.source_roots; }

  Json Measure(Metric metric) {
    const Ranking ranking{GroupBy::kLine, Scope::kSelf, metric};
    if (!tops_.contains(metric)) tops_.emplace(metric, RankPlaces(question_, ranking, {.limit = kFullDetail.rows + 1}));
    RankedPlaces& top = tops_.at(metric);
    Shorten(top.page, [&](const PlaceRow& row) { return row.totals.self[metric] == 0; });
    Json measure = ViewOf(top.page, TopJson(envelope_, ranking, top));
    Json& rows = measure["rows"];
    for (std::size_t i = 0; i < rows.size(); ++i) AddSource(rows[i], top.page.rows[i].place);
    measure["flame"] = PackedFlame(BuildFlame(question_, nullptr, {metric, detail_.flame_nodes}), metric, false);
    try {
      if (pair_) measure["change"] = MeasureChange(ranking);
    } catch (const Error& error) {
      // The base lacks this metric, and may have the others.
      if (error.code() != ErrorCode::kBadRequest) throw;
      measure["no_change"] = error.what();
    }
    return measure;
  }

  Json MeasureChange(const Ranking& ranking) {
    const Metric metric = ranking.metric;
    const auto& [base, current, base_envelope] = *pair_;
    if (!diffs_.contains(metric)) {
      base_envelope.metrics.Require(metric, base_envelope.profile);
      const Scale scale = plan_.base_scale ? *plan_.base_scale
                                           : Scale::Between(Selection(base).Sum(), Selection(current).Sum(), metric);
      diffs_.emplace(metric, CompareProfiles(base, current, ranking, {.limit = kFullDetail.rows + 1}, scale));
    }
    Diff& diff = diffs_.at(metric);
    Shorten(diff.page, [&](const DiffRow& row) { return row.change.base[metric] == row.change.current[metric]; });
    Json view = ViewOf(diff.page, DiffJson(envelope_, base_envelope, ranking, diff));
    Json& rows = view["rows"];
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const DiffRow& row = diff.page.rows[i];
      // A line that only the base allocates on may have the base's number.
      if (row.change.current.contexts != 0) AddSource(rows[i], *row.current);
    }
    const FlameOptions options{.metric = metric, .max_nodes = detail_.flame_nodes, .base_scale = diff.base_scale};
    view["flame"] = PackedFlame(BuildFlame(current, &base, options), metric, true);
    return view;
  }

  // Drops the rows that are zero, and those past the detail but one, which shows that there are more.
  template <typename Row, typename IsZero>
  void Shorten(Page<Row>& page, IsZero is_zero) const {
    std::erase_if(page.rows, is_zero);
    page.rows.resize(std::min(page.rows.size(), detail_.rows + 1));
  }

  template <typename Row>
  Json ViewOf(const Page<Row>& page, const std::string& answer) const {
    Json rows = Json::parse(answer)["rows"];
    if (rows.size() > detail_.rows) rows.erase(detail_.rows);
    return {{"count", page.count}, {"has_more", rows.size() < page.rows.size()}, {"rows", std::move(rows)}};
  }

  // Nested arrays, which take a tenth of the size of the route's objects.
  Json PackedFlame(std::span<const FlameNode> nodes, Metric metric, bool has_base) {
    const auto figures = [&](const FlameValues& side, const MetricSet& metrics) {
      const auto known = [&](Metric other) { return metrics.Has(other) ? Json(side.totals[other]) : Json(); };
      return Json{side.totals[metric], side.self, side.pruned, known(Metric::kTotalSize), known(Metric::kColdSize)};
    };
    Json roots = Json::array();
    std::vector<Json*> children = {&roots};  // By level: the list that a node of that level joins.
    for (const FlameNode& node : nodes) {
      children.resize(node.level + 1);
      Json& packed = children.back()->emplace_back(
          Json{IndexOfFunction(node.guid), Json::array(), figures(node.current, envelope_.metrics)});
      if (has_base) packed.push_back(figures(node.base, pair_->base_envelope.metrics));
      children.push_back(&packed[1]);
    }
    return std::move(roots[0]);
  }

  std::size_t IndexOfFunction(std::optional<Guid> guid) {
    const auto [entry, is_new] = function_indexes_.emplace(guid, functions_.size());
    if (!is_new) return entry->second;
    const FunctionSymbol* symbol = guid ? envelope_.SymbolOf(*guid) : nullptr;
    if (guid && symbol == nullptr && pair_) symbol = pair_->base_envelope.SymbolOf(*guid);
    functions_.push_back({{"name", guid ? LabelOf(*guid, symbol) : "all"}, {"guid", guid ? Json(Hex(*guid)) : Json()}});
    return entry->second;
  }

  std::optional<std::size_t> LineOf(const Place& place) const {
    const FunctionSymbol* const symbol = envelope_.SymbolOf(place.guid);
    if (symbol == nullptr || symbol->FileAt(place.line_offset).empty()) return std::nullopt;
    return symbol->LineAt(place.line_offset);
  }

  // Gives a row that has a line in today's code the index of its file in `sources`.
  void AddSource(Json& row, const Place& place) {
    const std::optional<std::size_t> line = LineOf(place);
    if (!line || source_roots().empty()) return;
    const std::string_view path = envelope_.SymbolOf(place.guid)->FileAt(place.line_offset);
    WantedFile& file = files_.emplace(path, WantedFile{files_.size(), {}}).first->second;
    for (std::size_t near = *line - std::min(*line, kExcerptMargin); near <= *line + kExcerptMargin; ++near) {
      file.lines.insert(near);
    }
    row["source"] = file.index;
  }

  // Only the lines that are shown: a report is sent to people who may not have the rest.
  Json Excerpts() {
    Json sources = Json::array();
    for (const auto& [path, wanted] : files_) {
      Json& source = sources[wanted.index] = {{"code", nullptr}, {"lines", Json::array()}, {"fit", "unknown"}};
      if (!excerpts_.contains(path)) excerpts_[path] = ReadExcerpt(path, wanted.lines);
      const std::optional<Excerpt>& excerpt = excerpts_[path];
      if (!excerpt) continue;
      source["fit"] = NameOf(excerpt->fit);
      source["code"] = Json::object();
      for (const auto& [line, text] : excerpt->code) {
        if (wanted.lines.contains(line)) source["code"][std::to_string(line)] = text;
      }
      for (const PlaceRow& row : excerpt->lines) {
        const std::optional<std::size_t> line = LineOf(row.place);
        if (!line || !wanted.lines.contains(*line)) continue;
        source["lines"].push_back({{"line", *line},
                                   {"self", EmbeddedTotals(row.totals.self, envelope_.metrics)},
                                   {"total", EmbeddedTotals(row.totals.total, envelope_.metrics)}});
      }
    }
    return sources;
  }

  std::optional<Excerpt> ReadExcerpt(std::string_view path, const std::set<std::size_t>& lines) const {
    const FileIndex file = question_.names->IndexOfFile(path);
    SourceReport report = ReportSource(question_, file);
    const SourceText source = SourceTextOf(call_, *question_.names, file, report);
    if (!source.text) return std::nullopt;
    return Excerpt{NumberedLines(*source.text, lines), source.fit, std::move(report.lines)};
  }

  const Call& call_;
  const ReportPlan& plan_;
  Json head_;  // The part that is the same at any detail.
  const FindingsResult findings_;
  const Envelope& envelope_;
  const Question question_;
  std::optional<Pair> pair_;
  std::map<Metric, RankedPlaces> tops_;
  std::map<Metric, Diff> diffs_;
  std::map<std::string_view, std::optional<Excerpt>> excerpts_;  // By path.

  // Of the report that is being collected.
  ReportDetail detail_ = kFullDetail;
  Json functions_;
  std::map<std::optional<Guid>, std::size_t> function_indexes_;
  std::map<std::string_view, WantedFile> files_;
};

}  // namespace

// Long names can take a report past the limit, and it then holds less.
Report MakeReport(Call& call, const ReportPlan& plan) {
  ReportCollector collector(call, plan);
  for (ReportDetail detail = kFullDetail; detail.rows > 0; detail.flame_nodes /= 3, detail.rows /= 2) {
    if (Report report = collector.Collect(detail); report.html.size() < kMaxReportBytes) return report;
  }
  Fail(ErrorCode::kTooLarge, "even the shortest report passes {} bytes; give fewer patterns to hide", kMaxReportBytes);
}

}  // namespace memprofd

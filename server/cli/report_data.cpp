#include "server/cli/report_data.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.h"

namespace memprofd {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxReportTextBytes = 1000;
constexpr std::size_t kExcerptMargin = 3;

// How much a report holds for each metric.
struct ReportDetail {
  std::size_t flame_nodes;
  std::size_t rows;
};

constexpr ReportDetail kFullDetail{.flame_nodes = 6000, .rows = 50};

void ClipTexts(Json& value) {
  if (value.is_structured()) std::ranges::for_each(value, ClipTexts);
  if (!value.is_string()) return;
  auto& text = value.get_ref<std::string&>();
  if (text.size() <= kMaxReportTextBytes) return;
  std::size_t end = kMaxReportTextBytes;
  while (end > 0 && Utf8Length(std::string_view(text).substr(end)) == 0) --end;
  text = text.substr(0, end) + "…";
}

// The wanted lines by their numbers, which count CR, LF and CR LF as compilers do.
Json NumberedLines(std::string_view text, const std::set<std::size_t>& wanted) {
  Json lines = Json::object();
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (wanted.contains(number)) lines[std::to_string(number)] = text.substr(0, end);
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

void KeepLines(Json& excerpt, const std::set<std::size_t>& wanted) {
  if (excerpt["code"].is_null()) return;
  std::erase_if(excerpt["code"].get_ref<Json::object_t&>(),
                [&](const auto& line) { return !wanted.contains(std::stoul(line.first)); });
  std::erase_if(excerpt["lines"].get_ref<Json::array_t&>(),
                [&](const Json& row) { return !wanted.contains(row["line"].get<std::size_t>()); });
}

// A shorter report is cut from the answers of the full one. Only its flame graphs are asked for again.
class ReportCollector {
 public:
  ReportCollector(LocalApi& api, const Sides& sides, const BaseOptions& options, bool has_source)
      : api_(api), sides_(sides), options_(options), has_source_(has_source), head_(Head()) {}

  // No call may ask for more detail than the one before.
  Json Collect(const ReportDetail& detail) {
    detail_ = detail;
    functions_ = Json::array();
    function_indexes_.clear();
    files_.clear();
    Json report = head_;
    report["findings"] = WithSources(std::move(report["findings"]));
    report["measures"] = Json::object();
    for (const Json& metric : head_["metrics"]) {
      const std::string name = metric["name"];
      if (metric["primary"] == true && metric["available"] == true) report["measures"][name] = Measure(name);
    }
    report["functions"] = functions_;
    report["sources"] = has_source_ ? Excerpts() : Json();
    ClipTexts(report);
    return report;
  }

 private:
  struct WantedFile {
    std::size_t index = 0;
    std::set<std::size_t> lines;
  };

  // The part that is the same at any detail.
  Json Head() {
    const Json summary = Ask("/summary", {});
    Json report = {{"version", MEMPROFD_VERSION}, {"profile", sides_.profile}, {"base", nullptr}};
    for (const char* key : {"totals", "metrics", "thresholds", "hide"}) report[key] = summary[key];
    report["warnings"] = DoubtsAbout(api_, sides_);
    if (!sides_.base.empty()) {
      const Json base = api_.Ask("/summary", {{"profile", sides_.base}});
      report["base"] = {{"name", sides_.base},
                        {"totals", base["totals"]},
                        {"scale", options_.base_scale},
                        {"normalize", options_.normalize}};
    }
    report["has_names"] = summary.contains("symbols");
    Json findings = Ask("/findings", {});
    for (const char* key : {"findings", "unavailable", "suggested_hide"}) report[key] = std::move(findings[key]);
    return report;
  }

  Json Ask(const std::string& route, RouteParameters parameters) {
    parameters["profile"] = sides_.profile;
    return api_.Ask(route, std::move(parameters));
  }

  Json Measure(const std::string& metric) {
    Json measure = View("/top", metric, {});
    if (sides_.base.empty()) return measure;
    try {
      measure["change"] = View(
          "/diff", metric,
          {{"base", sides_.base},
           options_.normalize ? RouteParameters::value_type("normalize", "true")
                              : RouteParameters::value_type("base_scale", fmt::format("{}", options_.base_scale))});
    } catch (const Error& error) {
      // The base lacks this metric, and may have the others.
      if (error.code() != ErrorCode::kBadRequest) throw;
      measure["no_change"] = error.what();
    }
    return measure;
  }

  // A table of lines, and the flame graph that goes with it.
  Json View(const std::string& route, const std::string& metric, const RouteParameters& comparison) {
    RouteParameters table = {{"by", "line"}, {"sort", metric}, {"limit", std::to_string(kFullDetail.rows)}};
    RouteParameters graph = {{"metric", metric}, {"max_nodes", std::to_string(detail_.flame_nodes)}};
    table.insert(comparison.begin(), comparison.end());
    graph.insert(comparison.begin(), comparison.end());
    Json& answer = tables_[{route, metric}];
    if (answer.is_null()) answer = Ask(route, table);
    Json rows = Json::array();
    for (const Json& row : answer["rows"]) {
      if (row[comparison.empty() ? "self" : "delta"][metric] != 0) rows.push_back(row);
    }
    const bool has_more =
        rows.size() > detail_.rows || (rows.size() == answer["rows"].size() && !answer["next"].is_null());
    while (rows.size() > detail_.rows) rows.erase(rows.size() - 1);
    return {{"rows", WithSources(std::move(rows))},
            {"count", answer["count"]},
            {"has_more", has_more},
            {"flame", PackedNode(Ask("/flame", graph)["root"])}};
  }

  // A tenth of the size of the answer's node.
  Json PackedNode(const Json& node) {
    const auto [entry, is_new] = function_indexes_.emplace(node["guid"].dump(), functions_.size());
    if (is_new) functions_.push_back({{"name", node["name"]}, {"guid", node["guid"]}});
    const auto figures = [](const Json& side) {
      return Json{side["value"], side["self"], side["pruned"], side["totals"]["total_size"],
                  side["totals"]["cold_size"]};
    };
    Json children = Json::array();
    for (const Json& child : node["children"]) children.push_back(PackedNode(child));
    Json packed = {entry->second, std::move(children), figures(node)};
    if (node.contains("base")) packed.push_back(figures(node["base"]));
    return packed;
  }

  // Gives each row that has a line in today's code the index of its file in `sources`.
  Json WithSources(Json rows) {
    for (Json& row : rows) {
      // A line that only the base allocates on may have the base's number.
      const bool is_gone = row.contains("new") && row["new"]["contexts"] == 0;
      if (!has_source_ || row.value("line", Json()).is_null() || is_gone) continue;
      WantedFile& file = files_.emplace(row["file"], WantedFile{files_.size(), {}}).first->second;
      const auto line = row["line"].get<std::size_t>();
      for (std::size_t near = line - std::min(line, kExcerptMargin); near <= line + kExcerptMargin; ++near) {
        file.lines.insert(near);
      }
      row["source"] = file.index;
    }
    return rows;
  }

  // Only the lines that are shown: a report is sent to people who may not have the rest.
  Json Excerpts() {
    Json sources = Json::array();
    for (const auto& [path, wanted] : files_) {
      Json& excerpt = excerpts_[path];
      if (excerpt.is_null()) excerpt = AskExcerpt(path, wanted.lines);
      KeepLines(excerpt, wanted.lines);
      sources[wanted.index] = excerpt;
    }
    return sources;
  }

  Json AskExcerpt(const std::string& path, const std::set<std::size_t>& lines) {
    Json excerpt = {{"code", nullptr}, {"lines", Json::array()}, {"fit", "unknown"}};
    Json answer;
    try {
      answer = Ask("/source", {{"file", path}, {"text", "true"}});
    } catch (const Error& error) {
      // A file that only the base's symbols name.
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAmbiguous &&
          error.code() != ErrorCode::kNeedsSymbols) {
        throw;
      }
      return excerpt;
    }
    if (answer["file"] != path || answer["text"].is_null()) return excerpt;
    excerpt["code"] = NumberedLines(answer["text"].get_ref<const std::string&>(), lines);
    excerpt["fit"] = answer["text_fit"];
    for (Json& row : answer["lines"]) {
      if (row["line"].is_null()) continue;
      excerpt["lines"].push_back({{"line", row["line"]}, {"self", row["self"]}, {"total", row["total"]}});
    }
    return excerpt;
  }

  LocalApi& api_;
  const Sides& sides_;
  const BaseOptions& options_;
  const bool has_source_;
  const Json head_;
  std::map<std::pair<std::string, std::string>, Json> tables_;  // By route and metric.
  std::map<std::string, Json> excerpts_;                        // By path.

  // Of the report that is being collected.
  ReportDetail detail_ = kFullDetail;
  Json functions_;
  std::map<std::string, std::size_t> function_indexes_;
  std::map<std::string, WantedFile> files_;
};

}  // namespace

bool OfferReportData(LocalApi& api, const Sides& sides, const BaseOptions& options, bool has_source,
                     const std::function<bool(const Json&)>& take) {
  ReportCollector collector(api, sides, options, has_source);
  for (ReportDetail detail = kFullDetail; detail.rows > 0; detail.flame_nodes /= 3, detail.rows /= 2) {
    if (take(collector.Collect(detail))) return true;
  }
  return false;
}

}  // namespace memprofd

#include "server/cli/report_data.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/text.h"

namespace memprofd {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxReportTextBytes = 1000;
constexpr std::size_t kExcerptMargin = 3;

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

class ReportCollector {
 public:
  ReportCollector(LocalApi& api, const Sides& sides, const BaseOptions& options, const ReportDetail& detail)
      : api_(api), sides_(sides), options_(options), detail_(detail) {}

  Json Collect() {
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
    for (const char* key : {"unavailable", "suggested_hide"}) report[key] = findings[key];
    report["findings"] = WithSources(std::move(findings["findings"]));
    report["measures"] = Json::object();
    for (const Json& metric : summary["metrics"]) {
      const std::string name = metric["name"];
      if (metric["primary"] == true && metric["available"] == true) report["measures"][name] = Measure(name);
    }
    report["functions"] = std::move(functions_);
    report["sources"] = detail_.has_source ? Excerpts() : Json();
    ClipTexts(report);
    return report;
  }

 private:
  struct WantedFile {
    std::size_t index = 0;
    std::set<std::size_t> lines;
  };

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
    RouteParameters table = {{"by", "line"}, {"sort", metric}, {"limit", std::to_string(detail_.rows)}};
    RouteParameters graph = {{"metric", metric}, {"max_nodes", std::to_string(detail_.flame_nodes)}};
    table.insert(comparison.begin(), comparison.end());
    graph.insert(comparison.begin(), comparison.end());
    Json answer = Ask(route, table);
    Json rows = Json::array();
    for (Json& row : answer["rows"]) {
      if (row[comparison.empty() ? "self" : "delta"][metric] != 0) rows.push_back(std::move(row));
    }
    const bool has_more = rows.size() == answer["rows"].size() && !answer["next"].is_null();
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
      if (!detail_.has_source || row.value("line", Json()).is_null() || is_gone) continue;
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
      Json& source = sources[wanted.index] = {{"code", nullptr}, {"lines", Json::array()}, {"fit", "unknown"}};
      Json answer;
      try {
        answer = Ask("/source", {{"file", path}, {"text", "true"}});
      } catch (const Error& error) {
        // A file that only the base's symbols name.
        if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAmbiguous &&
            error.code() != ErrorCode::kNeedsSymbols) {
          throw;
        }
        continue;
      }
      if (answer["file"] != path || answer["text"].is_null()) continue;
      source["code"] = NumberedLines(answer["text"].get_ref<const std::string&>(), wanted.lines);
      source["fit"] = answer["text_fit"];
      for (Json& row : answer["lines"]) {
        if (row["line"].is_null() || !wanted.lines.contains(row["line"].get<std::size_t>())) continue;
        source["lines"].push_back({{"line", row["line"]}, {"self", row["self"]}, {"total", row["total"]}});
      }
    }
    return sources;
  }

  LocalApi& api_;
  const Sides& sides_;
  const BaseOptions& options_;
  const ReportDetail detail_;
  Json functions_ = Json::array();
  std::map<std::string, std::size_t> function_indexes_;
  std::map<std::string, WantedFile> files_;
};

}  // namespace

Json ReportData(LocalApi& api, const Sides& sides, const BaseOptions& options, const ReportDetail& detail) {
  return ReportCollector(api, sides, options, detail).Collect();
}

}  // namespace memprofd

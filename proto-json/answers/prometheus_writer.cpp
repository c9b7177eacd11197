#include "proto-json/answers/prometheus_writer.h"

#include "proto-json/answers/json_writer.h"

namespace memprofd {
namespace {

// A JSON string is a label value, but for the escapes that only JSON has. Those stay as text.
std::string QuotedLabelValue(std::string_view value) {
  JsonWriter json;
  const std::string_view quoted = json.Value(value).view();
  std::string label;
  for (std::size_t i = 0; i < quoted.size(); ++i) {
    label += quoted[i];
    if (quoted[i] != '\\') continue;
    const char escaped = quoted[++i];
    if (escaped != '\\' && escaped != '"') label += '\\';
    label += escaped;
  }
  return label;
}

}  // namespace

void PrometheusWriter::Buckets(Label label, std::span<const double> bounds, std::span<const std::uint64_t> counts,
                               double sum) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    count += counts[i];
    Line("_bucket", {label, {"le", i < bounds.size() ? fmt::to_string(bounds[i]) : "+Inf"}}, fmt::to_string(count));
  }
  Line("_sum", {label}, fmt::to_string(sum));
  Line("_count", {label}, fmt::to_string(count));
}

PrometheusWriter& PrometheusWriter::Begin(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return *this;
}

void PrometheusWriter::Line(std::string_view suffix, std::initializer_list<Label> labels, std::string_view value) {
  text_.append(name_).append(suffix);
  for (const Label& label : labels) {
    text_ += fmt::format("{}{}={}", &label == labels.begin() ? '{' : ',', label.name, QuotedLabelValue(label.value));
  }
  text_.append(labels.size() == 0 ? " " : "} ").append(value).append("\n");
}

}  // namespace memprofd

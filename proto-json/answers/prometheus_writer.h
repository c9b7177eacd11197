#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace memprofd {

// Writes Prometheus's text format. Samples belong to the metric that was begun last. Names and help are not escaped.
class PrometheusWriter {
 public:
  struct Label {
    std::string_view name;
    std::string_view value;  // Any bytes.
  };

  PrometheusWriter& Counter(std::string_view name, std::string_view help) { return Begin(name, "counter", help); }
  PrometheusWriter& Gauge(std::string_view name, std::string_view help) { return Begin(name, "gauge", help); }
  PrometheusWriter& Histogram(std::string_view name, std::string_view help) { return Begin(name, "histogram", help); }

  template <typename Number>
  PrometheusWriter& Sample(Number value, std::initializer_list<Label> labels = {}) {
    Line("", labels, fmt::to_string(value));
    return *this;
  }
  // `counts` are not cumulative, and have one more than `bounds`, for the rest.
  void Buckets(Label label, std::span<const double> bounds, std::span<const std::uint64_t> counts, double sum);

  const std::string& text() const { return text_; }

 private:
  PrometheusWriter& Begin(std::string_view name, std::string_view type, std::string_view help);
  void Line(std::string_view suffix, std::initializer_list<Label> labels, std::string_view value);

  std::string text_;
  std::string name_;
};

}  // namespace memprofd

#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"

namespace memprofd {
namespace {

class FlameWriter {
 public:
  FlameWriter(const Envelope& envelope, const Envelope* base, const FlameOptions& options)
      : json_(envelope), base_(base), metric_(options.metric) {
    json_.BeginAnswer().Member("metric", NameOf(metric_));
    if (base != nullptr) json_.Member("base", base->profile).Member("base_scale", options.base_scale.factor());
  }

  std::string Tree(std::span<const FlameNode> nodes, std::span<const Guid> zoom) {
    json_.ListMember("zoom", zoom, [&](Guid guid) { json_.Member("name", Label(guid)).Member("guid", guid); });
    json_.Key("root");
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const FlameNode& node = nodes[i];
      json_.BeginObject().Member("name", Label(node.guid)).Member("guid", node.guid);
      WriteValues(node.current, json_.envelope().metrics);
      if (base_ != nullptr) {
        json_.Key("base").BeginObject();
        WriteValues(node.base, base_->metrics);
        json_.EndObject();
      }
      json_.Key("children").BeginArray();
      const std::size_t next_level = i + 1 < nodes.size() ? nodes[i + 1].level : 0;
      for (std::size_t level = next_level; level <= node.level; ++level) json_.EndArray().EndObject();
    }
    return json_.EndObject().Finish();
  }

  // The columns of Grafana's flame graph panel, where the left side of a comparison is the base.
  std::string Rows(std::span<const FlameNode> nodes) {
    json_.ListMember("rows", nodes, [&](const FlameNode& node) {
      const FlameValues& left = base_ != nullptr ? node.base : node.current;
      json_.Member("label", Label(node.guid)).Member("guid", node.guid).Member("level", node.level);
      json_.Member("value", left.totals[metric_]).Member("self", left.self);
      if (base_ != nullptr) {
        json_.Member("valueRight", node.current.totals[metric_]).Member("selfRight", node.current.self);
      }
    });
    return json_.EndObject().Finish();
  }

 private:
  std::string Label(std::optional<Guid> guid) const {
    if (!guid) return "all";
    const FunctionSymbol* symbol = json_.SymbolOf(*guid);
    if (symbol == nullptr && base_ != nullptr && base_->symbols != nullptr) symbol = base_->symbols->Find(*guid);
    return LabelOf(*guid, symbol);
  }

  void WriteValues(const FlameValues& values, const MetricSet& metrics) {
    json_.Member("value", values.totals[metric_]).Member("self", values.self).Member("pruned", values.pruned);
    WriteTotalsMember(json_, "totals", values.totals, metrics);
  }

  AnswerWriter json_;
  const Envelope* base_;
  const Metric metric_;
};

}  // namespace

std::string FlameJson(const Envelope& envelope, const Envelope* base, std::span<const FlameNode> nodes,
                      const FlameOptions& options, FlameFormat format) {
  FlameWriter writer(envelope, base, options);
  return format == FlameFormat::kTree ? writer.Tree(nodes, options.zoom) : writer.Rows(nodes);
}

}  // namespace memprofd

#include <array>

#include "proto-json/answers/json_writer.h"
#include "proto-json/answers/units.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

constexpr std::array<std::string_view, 5> kStackColumns = {"guids", "names", "files", "lines", "line_offsets"};

std::string OriginMembers(const RowOrigin& origin) {
  JsonWriter json;
  json.Member("profile", origin.profile).Text("modified", origin.modified_ns ? IsoTime(*origin.modified_ns) : "");
  return std::string(json.view());
}

// Writes stacks as arrays, and escapes each function's text once.
class StackColumns {
 public:
  explicit StackColumns(const ContextView& view) : view_(view), texts_(view.functions().size()) {}

  void Write(JsonWriter& json, std::span<const FrameIndex> stack) {
    const std::span<const Frame> frames = view_.frames().frames();
    const auto* column = kStackColumns.begin();
    const auto write = [&](auto write_frame) {
      json.Key(*column++).BeginArray();
      for (const FrameIndex frame : stack) write_frame(frames[frame], TextOf(view_.functions().Of(frame)));
      json.EndArray();
    };
    write([&](const Frame& frame, const Text&) { json.Value(frame.guid); });
    write([&](const Frame&, const Text& text) { json.Raw(text.name); });
    write([&](const Frame& frame, const Text& text) {
      const bool has_one_file = text.symbol == nullptr || text.symbol->other_files.empty();
      has_one_file ? json.Raw(text.file) : json.Raw(JsonOf(text.symbol->FileAt(frame.line_offset, frame.column)));
    });
    write([&](const Frame& frame, const Text& text) {
      json.Value(text.symbol != nullptr ? text.symbol->LineAt(frame.line_offset) : std::nullopt);
    });
    write([&](const Frame& frame, const Text&) { json.Value(frame.line_offset); });
  }

 private:
  struct Text {
    const FunctionSymbol* symbol = nullptr;
    std::string name;
    std::string file;
  };

  static std::string JsonOf(std::string_view text) {
    return text.empty() ? "null" : std::string(JsonWriter().Value(text).view());
  }

  const Text& TextOf(FunctionIndex function) {
    Text& text = texts_[function];
    if (!text.name.empty()) return text;
    const FunctionSymbol* symbol = view_.question().SymbolOf(function);
    return text = symbol != nullptr ? Text{symbol, JsonOf(symbol->short_name), JsonOf(symbol->file())}
                                    : Text{nullptr, "null", "null"};
  }

  const ContextView& view_;
  std::vector<Text> texts_;
};

}  // namespace

void ExportContextRows(const Question& question, const RowOrigin& origin, const Sink& sink) {
  const MetricSet& metrics = question.profile.metrics();
  const std::string first_members = OriginMembers(origin);
  ContextView view(question);
  StackColumns columns(view);
  const TypeTable* const types = question.names != nullptr ? &question.names->types() : nullptr;
  Stack stored;
  JsonWriter json;
  view.ForEach(view.all(), Depth::kWhole, [&](const SeenContext& context) {
    stored.clear();
    for (const FrameIndex frame : view.stored_stack()) stored.push_back(view.frames().frames()[frame]);
    json.BeginObject().Raw(first_members).Member("id", FullStackId(stored));
    json.MemberIf(metrics.has_classes(), "type", NameOf(context.type));
    json.Text("data_type", types != nullptr ? (*types)[types->OfContexts(question.stop)[context.index]].name : "");
    for (const Metric metric : kAllMetrics) {
      json.MemberIf(metrics.Has(metric), NameOf(metric), context.totals[metric]);
    }
    columns.Write(json, context.stack);
    json.Member("problem", std::nullopt).EndObject().EndLine();
    FlushTo(sink, json);
  });
  FlushTo(sink, json, 1);
}

void ExportProblemRow(const RowOrigin& origin, std::string_view problem, const Sink& sink) {
  JsonWriter json;
  json.BeginObject()
      .Raw(OriginMembers(origin))
      .Member("id", std::nullopt)
      .Member("type", std::nullopt)
      .Member("data_type", std::nullopt);
  for (const Metric metric : kAllMetrics) json.Member(NameOf(metric), std::nullopt);
  for (const std::string_view column : kStackColumns) json.Key(column).BeginArray().EndArray();
  sink(json.Member("problem", problem).EndObject().Finish());
}

}  // namespace memprofd

#include <algorithm>
#include <ranges>

#include "core/base/text.h"
#include "proto-json/answers/units.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

// The format has no escapes, and flamegraph.pl takes a number after a space for a second weight.
std::string FoldedName(std::string_view label) {
  std::string name = ReplaceUnprintable(label, '_');
  std::ranges::replace(name, ';', '_');
  const std::size_t before_digits = name.find_last_not_of("0123456789.");
  if (before_digits != std::string::npos && name[before_digits] == ' ') name[before_digits] = '_';
  return name;
}

}  // namespace

void ExportFolded(const Question& question, Metric metric, const Sink& sink) {
  ContextView view(question);
  std::vector<std::string> names(view.functions().size());
  std::string text;
  view.ForEach(view.all(), Depth::kWhole, [&](const SeenContext& context) {
    for (const FrameIndex frame : std::views::reverse(context.stack)) {
      const FunctionIndex function = view.functions().Of(frame);
      if (names[function].empty()) {
        names[function] = FoldedName(LabelOf(view.functions().guids()[function], question.SymbolOf(function)));
      }
      text.append(names[function]).push_back(';');
    }
    if (context.stack.empty()) text += "[no stack];";
    text.back() = ' ';
    text.append(std::to_string(context.totals[metric])).push_back('\n');
    FlushTo(sink, text);
  });
  FlushTo(sink, text, 1);
}

}  // namespace memprofd

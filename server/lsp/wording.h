#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/lsp/document.h"

// What the editor shows.
namespace memprofd::lsp {

// One line of bounded length that no editor takes for a link.
std::string InertText(std::string_view text);

// "12.4 MiB · 3,100 allocs · 80% cold", less what the profile lacks.
std::string FiguresLabel(const Figures& figures);
// With a `metric`, these give that and its share of the profile in place of the usual figures.
std::string HintLabel(const FileReport& report, const PlacedLine& line, std::optional<Metric> metric);
std::string LensTitle(const FileReport& report, const PlacedFunction& function, std::optional<Metric> metric);
std::string FindingMessage(const LineFinding& finding, const PlacedLine& line);
// What a click on the lens says.
std::string FunctionDetails(const FunctionFigures& function);
// Why a file has fewer hints than it should, or nothing.
std::string FileNote(const FileReport& report, const Placement& placement);

// A frame's place on this machine. Lines count from 1.
struct Link {
  Path path;
  std::size_t line = 0;
};

struct HoverStyle {
  bool is_markdown = false;
  std::optional<Metric> metric;
  std::vector<std::string> system_prefixes;  // Callers in these files are left out.
  std::function<std::optional<Link>(const CallFrame&)> link;
};

// Without `contexts` it says that they could not be had in time.
std::string HoverText(const FileReport& report, const PlacedLine& line,
                      const std::optional<std::vector<ContextReport>>& contexts, const HoverStyle& style);

}  // namespace memprofd::lsp

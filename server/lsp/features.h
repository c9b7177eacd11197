#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "server/lsp/workspace.h"

// The requests that show figures, and the notifications that keep documents current. Wrong parameters are
// kBadRequest.
namespace memprofd::lsp {

// Takes the text of a message to show.
inline constexpr std::string_view kShowCommand = "memprofd.show";

// Gives a request's result, or nothing if it should be tried again later. When late it gives what there is.
using Attempt = std::function<std::optional<nlohmann::json>(bool is_late)>;

// With a `metric`, what has none of it is left out.
Attempt PlanInlayHints(Workspace& workspace, const nlohmann::json& params, std::optional<Metric> metric);
Attempt PlanCodeLenses(Workspace& workspace, const nlohmann::json& params, std::optional<Metric> metric);
Attempt PlanHover(Workspace& workspace, const nlohmann::json& params, HoverStyle style);
// Where a `line` of the compiled file is now: a position, or null.
Attempt PlanPlace(Workspace& workspace, const nlohmann::json& params);
// The `guid` of the function at a position, or null.
Attempt PlanFunction(Workspace& workspace, const nlohmann::json& params);

// The findings on the document's lines.
nlohmann::json DiagnosticsJson(const Workspace& workspace, Document& document);
// The profiles, the metrics and all findings, for an editor that lists them.
nlohmann::json OverviewJson(const Workspace& workspace);

void OpenDocument(Workspace& workspace, const nlohmann::json& params);
void ChangeDocument(Workspace& workspace, const nlohmann::json& params);
void CloseDocument(Workspace& workspace, const nlohmann::json& params);

}  // namespace memprofd::lsp

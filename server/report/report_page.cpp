#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "server/api/route.h"
#include "server/report/report.h"

namespace memprofd {
namespace {

// The policy lets the page reach nothing, and has the browser refuse to parse any string as markup.
constexpr std::string_view kReportTemplate = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Heap report</title>
<link rel="icon" href="data:image/svg+xml,{icon}">
<style>
{style}</style>
<script type="importmap">{modules}</script>
<script type="module">import "report.js";</script>
<body>
<p id="unstarted" class="note">This heap report needs JavaScript. If a viewer blocks that, save the file and open it in a browser.</p>
<script type="application/json" id="data">{data}</script>
</html>
)html";

// Adds a module and all that it imports to an import map. A data: URL has no folder, so imports become bare file names.
void AddModule(const std::filesystem::path& path, nlohmann::json& imports) {
  static const RE2 import_line(R"re((?m) from "([\w./]*/([\w.]+))";$)re");
  const std::string name = path.filename();
  if (imports.contains(name)) return;
  const std::string code(ExplorerFile(path.string()));
  std::string bare = code;
  RE2::GlobalReplace(&bare, import_line, R"( from "\2";)");
  imports[name] = "data:text/javascript," + PercentEncode(bare);
  re2::StringPiece rest(code);
  for (std::string imported; RE2::FindAndConsume(&rest, import_line, &imported);) {
    AddModule((path.parent_path() / imported).lexically_normal(), imports);
  }
}

// Without "<", nothing in a script element can end it or start a comment.
std::string ScriptJson(const nlohmann::json& value) {
  std::string text = value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  RE2::GlobalReplace(&text, "<", R"(\\u003c)");
  return text;
}

}  // namespace

std::string ReportPage(const nlohmann::json& data) {
  std::string style;
  for (const char* name : {"base.css", "page.css", "lists.css", "charts.css", "report/report.css"}) {
    style += ExplorerFile(name);
  }
  nlohmann::json modules;
  AddModule("report/report.js", modules["imports"]);
  return fmt::format(kReportTemplate, fmt::arg("icon", PercentEncode(ExplorerFile("icon.svg"))),
                     fmt::arg("style", style), fmt::arg("modules", ScriptJson(modules)),
                     fmt::arg("data", ScriptJson(data)));
}

}  // namespace memprofd

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/lsp/answers.h"
#include "server/lsp/edits.h"
#include "server/lsp/line_map.h"
#include "server/lsp/source_match.h"

namespace memprofd::lsp {

struct PlacedLine {
  const LineFigures* figures = nullptr;
  TextPosition end;
  bool is_edited = false;
  bool is_stale = false;
};

struct PlacedFunction {
  const FunctionFigures* figures = nullptr;
  std::size_t line = 0;
};

// Where a report's rows are in a buffer now. It is valid until the document changes.
struct Placement {
  std::vector<PlacedLine> lines;
  std::vector<PlacedFunction> functions;
  std::size_t moved_functions = 0;  // Left out, since the file differs from the one that was built.
  LineMap map;
};

// An editor's buffer, and the profile's figures for it. The figures' line numbers belong to the baseline: the text
// that the binary was built from, as well as that can be told.
class Document {
 public:
  // The baseline starts as the file on disk, or as `text` if there is none.
  Document(Path path, Path workspace, std::string text);

  const Path& path() const { return path_; }
  const FileReport& report() const { return report_; }

  void SetText(std::string text);
  // Throws kTooLarge if the text would outgrow a message.
  void Apply(std::span<const Edit> edits);

  // Takes the file on disk as the baseline, unless the report shows that saved edits were not built yet.
  void SetReport(FileReport report);

  const Placement& Place();

 private:
  void ConsiderSavedText(bool wins_ties);
  bool AreLinesMovedIn(std::string_view text) const;
  void PlaceRows(Placement& placement) const;

  const Path path_;
  const Path workspace_;
  std::string baseline_;
  std::string text_;
  FileReport report_;
  SourceMatch match_;
  std::optional<Placement> placement_;
};

}  // namespace memprofd::lsp

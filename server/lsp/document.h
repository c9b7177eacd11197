#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "server/lsp/answers.h"
#include "server/lsp/line_map.h"
#include "server/lsp/source_match.h"

namespace memprofd::lsp {

struct PlacedLine {
  const LineFigures* figures = nullptr;
  bool is_stale = false;  // Whether its function is.
  std::size_t indent = 0;
  TextPosition end;
  bool is_edited = false;  // The line itself, or its function in a way that makes the place a guess.
};

struct PlacedFunction {
  const FunctionFigures* figures = nullptr;
  std::size_t line = 0;
  bool is_edited = false;
};

// Where a report's rows are in a buffer now. It is valid until the document changes.
struct Placement {
  std::vector<PlacedLine> lines;
  std::vector<PlacedFunction> functions;
  bool is_file_changed = false;    // It differed from the one that was built before any edit that was seen.
  std::size_t lost_functions = 0;  // Left out for that reason.

  // The row for this line of the compiled file, or null.
  const PlacedLine* Find(std::size_t compiled_line) const;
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
  // The innermost profiled function around this line of the buffer, or null.
  const FunctionFigures* FunctionAt(std::size_t line);
  // Whether the text or the report has changed since the last call.
  bool TakeChange() { return std::exchange(has_changed_, false); }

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
  bool has_changed_ = false;
};

}  // namespace memprofd::lsp

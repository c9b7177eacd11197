#include "server/lsp/source_match.h"

#include "core/source/file_checksums.h"

namespace memprofd::lsp {
namespace {

// The profile's file is in this project too, so the one at `path` only shares its name.
bool IsElsewhereInWorkspace(const Path& profiled, const Path& path, const Path& workspace) {
  if (workspace.empty()) return false;
  const Path here = (workspace / profiled).lexically_normal();
  std::error_code ignored;
  return here.native().starts_with((workspace / "").native()) && std::filesystem::exists(here, ignored) &&
         !IsSameFile(here, path) && here.parent_path().filename() != path.parent_path().filename();
}

std::vector<FunctionPlace> PlacesIn(const FileReport& report, std::string_view text) {
  std::vector<CompiledFunction> functions;
  functions.reserve(report.functions.size());
  for (const FunctionFigures& function : report.functions) {
    functions.push_back({function.short_name, static_cast<std::uint32_t>(function.line), function.positions});
  }
  return PlaceFunctions(functions, text);
}

}  // namespace

SourceMatch MatchSource(const FileReport& report, const Path& path, std::string_view text, const Path& workspace) {
  if (report.file.empty()) return {};
  if (report.file_md5 && HasChecksum(text, *report.file_md5)) {
    SourceMatch same{.is_same_file = !IsElsewhereInWorkspace(report.file, path, workspace),
                     .similarity = report.functions.size() + 2};
    for (const FunctionFigures& function : report.functions) {
      same.places.push_back({FunctionPlace::Kind::kInPlace, static_cast<std::uint32_t>(function.line)});
    }
    return same;
  }
  SourceMatch match{.places = PlacesIn(report, text)};
  std::size_t named_count = 0;
  std::size_t present_count = 0;
  std::size_t whole_count = 0;
  for (const FunctionPlace& place : match.places) {
    named_count += place.is_named ? 1 : 0;
    present_count += place.is_named && place.is_mentioned ? 1 : 0;
    whole_count += place.is_named && place.is_mentioned && place.kind < FunctionPlace::Kind::kEdited ? 1 : 0;
    match.similarity += place.kind == FunctionPlace::Kind::kInPlace ? 1 : 0;
  }
  match.is_changed = report.file_md5 || match.similarity != match.places.size();
  const Path profiled = report.file;
  const Path directory = profiled.parent_path().filename();
  const bool has_like_path = directory.empty() || directory == path.parent_path().filename();
  const bool has_like_names = 2 * present_count >= named_count && (has_like_path || whole_count != 0);
  match.is_same_file =
      IsSameFile(profiled, path) || (has_like_names && !IsElsewhereInWorkspace(profiled, path, workspace));
  return match;
}

}  // namespace memprofd::lsp

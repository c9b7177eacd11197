#include "core/source/source_map.h"

#include <algorithm>
#include <iterator>

#include "core/base/error.h"

namespace memprofd {
namespace {

struct SourceRule {
  std::string old_start;  // Ends in a slash, or is empty for relative paths.
  std::filesystem::path new_start;

  bool Fits(std::string_view file) const {
    return old_start.empty() ? !file.starts_with('/') : file.starts_with(old_start);
  }
};

SourceRule ParseSourceRule(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    Fail(ErrorCode::kBadRequest, "the source map '{}' is not OLD=NEW, such as /build/src=/home/me/src", text);
  }
  const std::string old_start = (std::filesystem::path(text.substr(0, equals)) / "").lexically_normal();
  return {old_start == "." ? "" : old_start, text.substr(equals + 1)};
}

void ApplyLongestRule(std::span<const SourceRule> rules, std::string& file) {
  const SourceRule* best = nullptr;
  for (const SourceRule& rule : rules) {
    if (rule.Fits(file) && (best == nullptr || rule.old_start.size() >= best->old_start.size())) best = &rule;
  }
  if (best != nullptr) file = (best->new_start / file.substr(best->old_start.size())).lexically_normal();
}

// These directories are a toolchain's, wherever that is installed.
bool IsInToolchainDirectory(std::string_view path, std::string_view directory) {
  if (directory != "/include/c++/" && directory != "/lib/gcc/" && directory != "/lib/clang/") return false;
  if (path.find(directory) != std::string_view::npos) return true;
  // The headers for one target, as in include/x86_64-linux-gnu/c++/12.
  const std::string_view above = path.substr(0, path.find("/c++/"));
  return directory == "/include/c++/" && above != path && above.substr(0, above.rfind('/')).ends_with("/include");
}

}  // namespace

std::filesystem::path NormalPath(std::string_view path) {
  std::string with_slashes(path);
  std::ranges::replace(with_slashes, '\\', '/');
  return std::filesystem::path(with_slashes).lexically_normal();
}

bool IsSystemFile(std::string_view path, std::span<const std::string> system_prefixes) {
  const std::string normal = NormalPath(path);
  return std::ranges::any_of(system_prefixes, [&](const std::string& prefix) {
    const std::string directory = NormalPath(prefix) / "";
    return !prefix.empty() && (normal.starts_with(directory) || IsInToolchainDirectory("/" + normal, directory));
  });
}

SymbolTable MapSources(SymbolTable symbols, std::span<const std::string> old_equals_new) {
  if (old_equals_new.empty()) return symbols;
  std::vector<SourceRule> rules;
  std::ranges::transform(old_equals_new, std::back_inserter(rules), ParseSourceRule);
  std::vector<std::string> notes = symbols.notes();
  const bool is_incomplete = symbols.is_incomplete();
  std::vector<std::string> files = symbols.compiled_files();
  for (std::string& file : files) ApplyLongestRule(rules, file);
  std::vector<FunctionSymbol> functions = std::move(symbols).TakeFunctions();
  for (FunctionSymbol& function : functions) {
    for (Definition& definition : function.definitions) {
      if (!definition.file.empty()) ApplyLongestRule(rules, definition.file);
    }
    for (ForeignPosition& foreign : function.other_files) ApplyLongestRule(rules, foreign.file);
  }
  return SymbolTable(std::move(functions), std::move(notes), is_incomplete, std::move(files));
}

SymbolTable Combine(std::vector<SymbolTable> tables) {
  if (tables.size() == 1) return std::move(tables[0]);
  std::vector<FunctionSymbol> functions;
  std::vector<std::string> notes;
  std::vector<std::string> files;
  const bool is_incomplete = std::ranges::any_of(tables, &SymbolTable::is_incomplete);
  for (SymbolTable& table : tables) {
    std::ranges::copy(table.notes(), std::back_inserter(notes));
    std::ranges::copy(table.compiled_files(), std::back_inserter(files));
    std::ranges::move(std::move(table).TakeFunctions(), std::back_inserter(functions));
  }
  return SymbolTable(std::move(functions), std::move(notes), is_incomplete, std::move(files));
}

}  // namespace memprofd

#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/index/profile.h"
#include "core/index/type_table.h"
#include "core/symbols/allocator.h"
#include "core/symbols/fit.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

struct SourceFile {
  std::string_view path;  // Empty for file 0, which stands for every unknown file.
  bool is_system = false;
  std::vector<FunctionIndex> functions;  // Those defined in it, and others with a frame in it. Ascending.
  std::vector<std::pair<std::uint32_t, FunctionIndex>> lines;  // Where its frames are, ascending.
};

// The distinct edges of all contexts, sorted. None if the contexts are damaged, which costs no record its names.
std::vector<Edge> EdgesOf(const Profile& profile, const std::stop_token& stop = {});

// A symbol table laid over one profile: its functions and source files by index. Immutable.
class Names {
 public:
  // Without a fit, it is judged by positions alone.
  Names(const Profile& profile, SymbolTable symbols, std::span<const std::string> system_prefixes,
        std::optional<Fit> fit = {});
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;

  const SymbolTable& symbols() const { return symbols_; }
  const Fit& fit() const { return fit_; }
  std::span<const SourceFile> files() const { return files_; }
  const TypeTable& types() const { return types_; }
  bool has_system_files() const { return has_system_files_; }

  // Null when it is unresolved.
  const FunctionSymbol* SymbolOf(FunctionIndex function) const { return of_function_[function].symbol; }
  FileIndex FileOf(FunctionIndex function) const { return of_function_[function].file; }
  // That of its function, unless a #line or an #include says otherwise.
  FileIndex FileOfFrame(FrameIndex frame) const { return of_frame_[frame]; }
  // For the innermost frame of a context; see `AllocatorAt`.
  std::optional<Allocator> AllocatorOf(const Frame& leaf) const;

  // `path` is that of one of `files()`.
  FileIndex IndexOfFile(std::string_view path) const {
    return static_cast<FileIndex>(std::ranges::find(files(), path, &SourceFile::path) - files().begin());
  }
  // The file that shares the most trailing path components with `path`, which may have backslashes.
  // It has no functions if it was compiled but allocates nothing. Throws kNotFound, or kAmbiguous with the candidates.
  FileIndex FindFile(std::string_view path) const;

  std::uint64_t memory_bytes() const;

 private:
  struct Resolved {
    const FunctionSymbol* symbol = nullptr;
    FileIndex file{};
  };

  SymbolTable symbols_;
  Fit fit_;
  TypeTable types_;
  std::vector<Resolved> of_function_;
  std::vector<FileIndex> of_frame_;
  std::vector<SourceFile> files_;
  std::multimap<std::string_view, FileIndex> by_file_name_;
  bool has_system_files_ = false;
};

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What the language server keeps of the routes' answers. Lines count from 1, and 0 is unknown.
namespace memprofd::lsp {

// A figure that the profile's schema lacks is absent.
struct Figures {
  std::uint64_t contexts = 0;
  std::optional<std::uint64_t> allocations;
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> cold_bytes;

  bool operator==(const Figures&) const = default;
};

struct LineFigures {
  std::size_t line = 0;
  Figures self;
  Figures total;
  bool contexts_disagree = false;

  bool operator==(const LineFigures&) const = default;
};

struct FunctionFigures {
  std::string name;
  std::string short_name;
  std::size_t line = 0;
  Figures self;
  Figures total;
  bool is_stale = false;  // The binary has other code for it than the profiled one had.

  bool operator==(const FunctionFigures&) const = default;
};

// Both lists are by line.
struct FileReport {
  std::string profile;
  std::string file;  // As the binary names it. Empty if the profile has nothing on the file.
  std::vector<LineFigures> lines;
  std::vector<FunctionFigures> functions;
  bool is_ambiguous = false;  // Several files of the profile fit equally well.

  bool operator==(const FileReport&) const = default;
};

struct CallFrame {
  std::string name;
  std::string file;
  std::size_t line = 0;
  bool is_hidden = false;
};

// One of the two measures that decide whether a context is cold.
struct Criterion {
  double mean = 0;
  double threshold = 0;
  bool blocks = false;
};

struct ContextReport {
  std::string type;  // Empty if the schema cannot tell, and the criteria then mean nothing.
  Figures figures;
  Criterion lifetime;
  Criterion density;
  std::vector<CallFrame> stack;  // From the first visible frame to the root.
};

struct ProfileState {
  std::string name;
  std::string version;  // Differs whenever the answers may.
  std::string fit;      // Empty without symbols, and while they load.
  std::string error;
  bool is_loading = false;
};

}  // namespace memprofd::lsp

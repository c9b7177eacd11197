#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/metric.h"
#include "core/symbols/symbol_table.h"

// What the language server keeps of the routes' answers. Lines count from 1, and 0 is unknown.
namespace memprofd::lsp {

// A figure that the profile's schema lacks is absent.
struct Figures {
  std::uint64_t contexts = 0;
  std::array<std::optional<std::uint64_t>, kMetrics.size()> values;

  std::optional<std::uint64_t> operator[](Metric metric) const { return values[static_cast<std::size_t>(metric)]; }
  // Only a recording has live bytes, and its held memory is exact.
  bool is_recorded() const { return (*this)[Metric::kLiveSize].has_value(); }
  bool operator==(const Figures&) const = default;
};

struct LineFigures {
  std::size_t line = 0;
  std::string guid;  // Of its function.
  Figures self;
  Figures total;
  bool contexts_disagree = false;

  bool operator==(const LineFigures&) const = default;
};

struct FunctionFigures {
  std::string guid;
  std::string name;
  std::string short_name;
  std::size_t line = 0;
  std::vector<Position> positions;
  Figures self;
  Figures total;
  bool is_stale = false;  // The binary has other code for it than the profiled one had.

  bool operator==(const FunctionFigures&) const = default;
};

// Both lists are by line.
struct FileReport {
  std::string profile;
  std::string file;  // As the binary names it. Empty if the profile has nothing on the file.
  std::optional<Md5> file_md5;
  Figures whole;  // Of the profile.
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
  std::string type;       // Empty if the schema cannot tell, and the criteria then mean nothing.
  std::string data_type;  // Empty if it is not known.
  Figures figures;
  Criterion lifetime;
  Criterion density;
  bool is_uncounted = false;     // Its accesses are not known, and `density` then means nothing.
  std::string verdict;           // The compiler's, as predicted. Empty if it is not known.
  std::string actual;            // The hint in an optimised binary, if one was given and can be followed.
  std::vector<CallFrame> stack;  // From the first visible frame to the root.
};

struct LineFinding {
  std::string kind;
  std::string summary;
  std::string advice;
  std::string function;
  std::string guid;
  std::string file;
  std::size_t line = 0;
  double share = 0;
};

struct ProfileState {
  std::string name;
  std::string version;  // Differs whenever the answers may.
  std::string fit;      // Empty without symbols, and while they load.
  std::string error;
  bool is_loading = false;
  std::vector<std::string> served;  // The names of all profiles.
};

}  // namespace memprofd::lsp

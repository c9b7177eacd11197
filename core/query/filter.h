#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/metric.h"
#include "core/symbols/name_lookup.h"

namespace re2 {
class RE2;
}

namespace memprofd {

// An RE2 expression over functions. The default one is unset and matches nothing. Copies share the compiled form.
class FunctionPattern {
 public:
  static constexpr std::size_t kMaxBytes = 4096;

  FunctionPattern() = default;
  // An empty expression leaves it unset. One that RE2 refuses is taken as plain text if it looks like a name, as
  // `operator[]` does, and is otherwise kBadRequest.
  explicit FunctionPattern(std::string_view expression);

  // The flame graph's search: plain text in any case, in the short names of visible frames and in the GUIDs of those
  // without one. A whole PrintedName matches too.
  static FunctionPattern InLabels(std::string_view text);

  // An expression that matches this text.
  static std::string Quoted(std::string_view text);

  bool is_set() const { return compiled_ != nullptr; }
  // Whether it has the form FILE:LINE, and so stands for the frames on that line.
  bool is_line() const { return line_ != 0; }
  bool MatchesLine(std::string_view file, std::uint32_t line) const;
  bool is_about_labels() const { return is_about_labels_; }
  // As it was given.
  std::string_view expression() const { return name_.text(); }
  // Searches the GUID in hex and, if there is a symbol, its name, its short name and its files. Names count with and
  // without their anonymous namespaces, and the expression as plain text and as a PrintedName too.
  bool Matches(Guid guid, const FunctionSymbol* symbol) const;
  // Searches a type's name, with the expression as plain text too.
  bool MatchesText(const std::string& text) const;
  // Whether it spells words, as opposed to GUIDs or mere wildcards.
  bool IsAboutNames() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  PrintedName name_;
  bool is_about_labels_ = false;
  std::string file_;  // The last components of a path.
  std::uint32_t line_ = 0;
};

// Keeps the contexts whose mean over all their allocations lies within these, both included.
struct MeanBounds {
  std::optional<double> min;
  std::optional<double> max;

  bool is_set() const { return min || max; }
};

struct ContextMeans {
  double size;
  Temperature temperature;
};

// Over all allocations of a context. Nothing if it has none.
std::optional<ContextMeans> MeansOf(std::span<const Observation> observations);

// Which contexts a question covers, and which of their frames it sees. As in pprof, `focus` and `ignore` look at
// hidden frames too.
struct Filter {
  static constexpr std::size_t kMaxFoci = 5;

  std::optional<AllocType> type;
  std::vector<FunctionPattern> focus;  // Keeps the contexts that have a matching frame for each.
  FunctionPattern ignore;              // Drops those with a matching frame.
  std::vector<FunctionPattern> hide;   // Removes the frames that any of them matches, but never a context's last.
  FunctionPattern data_type;           // Keeps the contexts whose type's name matches. It needs names.
  bool show_system = false;
  MeanBounds lifetime_s;
  MeanBounds size;
  MeanBounds density;

  bool SelectsByName() const {
    return std::ranges::any_of(focus, &FunctionPattern::IsAboutNames) || ignore.IsAboutNames() || data_type.is_set();
  }
  bool has_lines() const {
    const auto is_line = &FunctionPattern::is_line;
    return std::ranges::any_of(focus, is_line) || ignore.is_line() || std::ranges::any_of(hide, is_line);
  }
  bool has_bounds() const { return lifetime_s.is_set() || size.is_set() || density.is_set(); }
  // Whether it may drop a context.
  bool selects() const { return type || !focus.empty() || ignore.is_set() || has_bounds() || data_type.is_set(); }
  // A context without allocations has no mean, and is within no bounds.
  bool IsWithinBounds(std::span<const Observation> observations) const;
};

}  // namespace memprofd

#include "core/query/filter.h"

#include <re2/re2.h>

#include "core/base/error.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {

namespace {

// As opposed to an expression with a slip in it, or a shell pattern such as *Grow.
bool LooksLikeName(std::string_view text) {
  const auto is_paired = [&](char open, char close) {
    return std::ranges::count(text, open) == std::ranges::count(text, close);
  };
  return is_paired('(', ')') && is_paired('[', ']') && text.find_first_of("*+?") != 0 &&
         text.find('\\') == std::string_view::npos && text.find("(?") == std::string_view::npos;
}

// These are valid expressions, but `operator|` and `operator||` would match every function.
bool NamesAnOrOperator(std::string_view text) {
  static const RE2 name(R"(operator\|($|[|=(< ]))");
  return RE2::PartialMatch({text.data(), text.size()}, name);
}

}  // namespace

FunctionPattern::FunctionPattern(std::string_view expression) {
  if (expression.empty()) return;
  if (expression.size() > kMaxBytes) Fail(ErrorCode::kBadRequest, "it is longer than {} bytes", kMaxBytes);
  static const RE2 file_and_line(R"((?:…/)?(.*?[^:]):(\d{1,9})(?::\d+)?)");
  RE2::FullMatch(std::string(expression), file_and_line, &file_, &line_);
  compiled_ = std::make_shared<const RE2>(std::string(expression), RE2::Quiet);
  if ((!compiled_->ok() && LooksLikeName(expression)) ||
      (NamesAnOrOperator(expression) && expression.find('\\') == std::string_view::npos)) {
    compiled_ = std::make_shared<const RE2>(Quoted(expression), RE2::Quiet);
  }
  name_ = PrintedName(expression);
  if (!compiled_->ok()) {
    Fail(ErrorCode::kBadRequest, "it is not an RE2 regular expression ({}); put \\Q and \\E around plain text",
         compiled_->error());
  }
}

FunctionPattern FunctionPattern::InLabels(std::string_view text) {
  FunctionPattern pattern("(?i)" + Quoted(text));
  pattern.name_ = PrintedName(text);
  pattern.is_about_labels_ = true;
  pattern.line_ = 0;
  return pattern;
}

std::string FunctionPattern::Quoted(std::string_view text) {
  // RE2::QuoteMeta would also put a backslash before each colon, and people read these.
  static const RE2 special(R"([][\\^$.|?*+(){}])");
  std::string quoted(text);
  RE2::GlobalReplace(&quoted, special, R"(\\\0)");
  return quoted;
}

bool FunctionPattern::Matches(Guid guid, const FunctionSymbol* symbol) const {
  if (!is_set()) return false;
  if (symbol != nullptr && name_.Denotes(*symbol)) return true;
  const auto is_in = [&](const std::string& text) { return !text.empty() && MatchesText(text); };
  const auto is_in_name = [&](const std::string& name) {
    return is_in(name) || (name.find("(anon") != std::string::npos && is_in(WithoutAnonymousScopes(name)));
  };
  if (is_about_labels_ && symbol != nullptr && !symbol->short_name.empty()) return is_in_name(symbol->short_name);
  // Or "db" would match `main`, which is 0xdb956436e78dd5fa.
  const bool has_digit = compiled_->pattern().find_first_of("0123456789") != std::string::npos;
  if ((has_digit || symbol == nullptr || symbol->name.empty()) && is_in(Hex(guid))) return true;
  if (is_about_labels_) return false;
  return symbol != nullptr && (is_in_name(symbol->name) || is_in_name(symbol->short_name) ||
                               std::ranges::any_of(symbol->definitions, is_in, &Definition::file) ||
                               std::ranges::any_of(symbol->other_files, is_in, &ForeignPosition::file));
}

bool FunctionPattern::MatchesText(const std::string& text) const {
  // A pasted name has brackets and signs that mean something else in an expression.
  return RE2::PartialMatch(text, *compiled_) || text.find(name_.text()) != std::string::npos;
}

bool FunctionPattern::MatchesLine(std::string_view file, std::uint32_t line) const {
  return line == line_ && (file == file_ || file.ends_with("/" + file_));
}

bool FunctionPattern::IsAboutNames() const {
  if (!is_set()) return false;
  static const RE2 syntax(R"(\\.|\(\?[a-zA-Z-]*:?|\[[^\]]*\]+)");
  static const RE2 like_a_guid(R"([^[:alpha:]_]*|[^g-wyzG-WYZ_]*\d[^g-wyzG-WYZ_]*)");
  std::string words = compiled_->pattern();
  RE2::GlobalReplace(&words, syntax, "");
  return !RE2::FullMatch(words, like_a_guid);
}

std::optional<ContextMeans> MeansOf(std::span<const Observation> observations) {
  double count = 0;
  double bytes = 0;
  double lifetimes_ms = 0;
  double densities = 0;
  for (const Observation& observation : observations) {
    if (observation.alloc_count == 0) continue;
    const double weight = observation.alloc_count;
    count += weight;
    bytes += static_cast<double>(observation.total_size);
    lifetimes_ms += observation.temperature.lifetime_ms * weight;
    densities += observation.temperature.access_density * weight;
  }
  if (count == 0) return std::nullopt;
  return ContextMeans{bytes / count, {static_cast<float>(densities / count), static_cast<float>(lifetimes_ms / count)}};
}

bool Filter::IsWithinBounds(std::span<const Observation> observations) const {
  const std::optional<ContextMeans> means = MeansOf(observations);
  // In the precision that answers give them in, so that a bound copied from one includes its context.
  const auto holds = []<typename T>(const MeanBounds& bounds, T mean) {
    return (!bounds.min || mean >= static_cast<T>(*bounds.min)) && (!bounds.max || mean <= static_cast<T>(*bounds.max));
  };
  return means && holds(size, means->size) && holds(lifetime_s, means->temperature.lifetime_ms / 1000) &&
         holds(density, means->temperature.access_density);
}

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memprofd {

// One that a route takes. Its kind says how a command takes it as a flag.
struct Parameter {
  enum Kind {
    kPlain,
    kSwitch,
    kPatterns,  // One expression to a line, so the flag may be repeated.
    kMetric,
    kBytes,
    kSeconds,
    kHttpOnly,  // No flag.
  };

  std::string_view name;
  Kind kind = kPlain;
};

// A request's path and parameters. Characters that a URL should have escaped are taken as they are, since people
// type C++ names and regular expressions into curl. Every failure is kBadRequest and says what is accepted.
class Target {
 public:
  explicit Target(std::string_view text);
  // For a command, whose flags are the parameters. Those with an empty value are left out.
  Target(std::string path, const std::map<std::string, std::string>& parameters);

  // Percent-decoded.
  const std::string& path() const { return path_; }

  void RequireOnly(std::span<const Parameter> accepted) const;

  std::optional<std::string_view> Text(std::string_view name) const;
  // Not empty either.
  std::string Required(std::string_view name, std::string_view example) const;
  std::optional<std::uint64_t> Integer(std::string_view name, std::uint64_t min, std::uint64_t max) const;
  // Finite and not negative.
  std::optional<double> Number(std::string_view name) const;
  // A parameter without a value is true.
  bool Flag(std::string_view name) const;

  template <typename T>
  std::optional<T> Choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    const std::optional<std::size_t> index = IndexOfChoice(name, words);
    return index ? std::optional<T>(std::in_place, choices.begin()[*index].second) : std::nullopt;
  }
  std::optional<std::size_t> IndexOfChoice(std::string_view name, const std::vector<std::string_view>& words) const;

  // The same target, escaped, with these parameters set.
  std::string With(std::vector<std::pair<std::string, std::string>> replacements) const;
  // Another path with the same parameters, but for those that are `dropped`.
  Target Elsewhere(std::string path, std::initializer_list<std::string_view> dropped) const;

 private:
  std::string path_;
  std::vector<std::pair<std::string, std::string>> parameters_;
};

// Escapes all but the characters that are safe in a path, a query and a shell word alike.
std::string PercentEncode(std::string_view text);

}  // namespace memprofd

#include "proto-json/request/target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxParameters = 64;

std::string PercentDecode(std::string_view text, bool plus_is_space) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    const auto byte = ParseWhole<unsigned char>(digits, 16);
    if (digits.size() < 2 || !byte) {
      Fail(ErrorCode::kBadRequest, "'%{}' is not an escape; write a percent sign as %25", digits);
    }
    decoded += static_cast<char>(*byte);
    i += 2;
  }
  return decoded;
}

}  // namespace

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("-._/:,").find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

Target::Target(std::string_view text) {
  const std::size_t mark = std::min(text.find('?'), text.size());
  path_ = PercentDecode(text.substr(0, mark), false);
  for (const std::string_view pair : SplitWords(text.substr(std::min(mark + 1, text.size())), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    std::string name = PercentDecode(pair.substr(0, equals), true);
    if (Text(name)) Fail(ErrorCode::kBadRequest, "the parameter '{}' is given twice; give it once", name);
    if (parameters_.size() == kMaxParameters) Fail(ErrorCode::kBadRequest, "more than {} parameters", kMaxParameters);
    parameters_.emplace_back(std::move(name), PercentDecode(pair.substr(std::min(equals + 1, pair.size())), true));
  }
}

Target::Target(std::string path, const std::map<std::string, std::string>& parameters)
    : path_(std::move(path)), parameters_(parameters.begin(), parameters.end()) {
  std::erase_if(parameters_, [](const auto& parameter) { return parameter.second.empty(); });
}

void Target::RequireOnly(std::span<const Parameter> accepted) const {
  for (const auto& [name, value] : parameters_) {
    if (std::ranges::count(accepted, name, &Parameter::name) != 0) continue;
    std::vector<std::string_view> names(accepted.size());
    std::ranges::transform(accepted, names.begin(), &Parameter::name);
    Fail(ErrorCode::kBadRequest, "unknown parameter '{}'; this route takes {}", name,
         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
  }
}

std::optional<std::string_view> Target::Text(std::string_view name) const {
  for (const auto& [given, value] : parameters_) {
    if (given == name) return value;
  }
  return std::nullopt;
}

std::string Target::Required(std::string_view name, std::string_view example) const {
  const std::string_view text = Text(name).value_or("");
  if (text.empty()) Fail(ErrorCode::kBadRequest, "the parameter {} is needed, as in {}={}", name, name, example);
  return std::string(text);
}

std::optional<std::uint64_t> Target::Integer(std::string_view name, std::uint64_t min, std::uint64_t max) const {
  const std::optional<std::string_view> text = Text(name);
  if (!text) return std::nullopt;
  const auto value = ParseWhole<std::uint64_t>(*text);
  if (!value || *value < min || *value > max) {
    Fail(ErrorCode::kBadRequest, "{} is '{}'; it takes a whole number from {} to {}", name, *text, min, max);
  }
  return value;
}

std::optional<double> Target::Number(std::string_view name) const {
  constexpr double kMax = 1e30;  // Stays finite as a float, also in milliseconds.
  const std::optional<std::string_view> text = Text(name);
  if (!text) return std::nullopt;
  const auto value = ParseWhole<double>(*text);
  if (!value || !std::isfinite(*value) || *value < 0 || *value > kMax) {
    Fail(ErrorCode::kBadRequest, "{} is '{}'; it takes a number from 0 to {}, without a unit", name, *text, kMax);
  }
  return value;
}

bool Target::Flag(std::string_view name) const {
  if (Text(name) == "") return true;
  return Choice<bool>(name, {{"true", true}, {"false", false}, {"1", true}, {"0", false}}).value_or(false);
}

std::optional<std::size_t> Target::IndexOfChoice(std::string_view name,
                                                 const std::vector<std::string_view>& words) const {
  const std::optional<std::string_view> text = Text(name);
  if (!text) return std::nullopt;
  const auto found = std::ranges::find(words, *text);
  if (found == words.end()) {
    Fail(ErrorCode::kBadRequest, "{} is '{}'; it takes one of {}", name, *text, fmt::to_string(fmt::join(words, ", ")));
  }
  return found - words.begin();
}

Target Target::Elsewhere(std::string path, std::initializer_list<std::string_view> dropped) const {
  Target moved = *this;
  moved.path_ = std::move(path);
  std::erase_if(moved.parameters_, [&](const auto& pair) { return std::ranges::count(dropped, pair.first) != 0; });
  return moved;
}

std::string Target::With(std::vector<std::pair<std::string, std::string>> replacements) const {
  std::string text = PercentEncode(path_);
  char separator = '?';
  const auto append = [&](const std::pair<std::string, std::string>& parameter) {
    text += std::exchange(separator, '&') + PercentEncode(parameter.first) + '=' + PercentEncode(parameter.second);
  };
  for (const auto& parameter : parameters_) {
    const auto replaces_it = [&](const auto& replacement) { return replacement.first == parameter.first; };
    if (std::ranges::none_of(replacements, replaces_it)) append(parameter);
  }
  std::ranges::for_each(replacements, append);
  return text;
}

}  // namespace memprofd

#include "config/toml_file.h"

#include <re2/re2.h>

#include <algorithm>

#include "config/small_file.h"
#include "core/base/error.h"

namespace memprofd::config {
namespace {

// toml++ limits how deep values nest, but recurses once for each part of a dotted key or a [section], without a limit.
void RefuseDeepKeys(const std::string& path, const std::string& text) {
  static const RE2 deep_key(R"re(((?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}))re", RE2::Latin1);
  re2::StringPiece key;
  if (!RE2::PartialMatch(text, deep_key, &key)) return;
  Fail(ErrorCode::kBadRequest, "{}:{}: a key has more than 32 dotted parts; no key needs a dot", path,
       1 + std::count(text.data(), key.data(), '\n'));
}

}  // namespace

toml::table ReadToml(const std::string& path, std::string_view role, std::string_view example) {
  const std::string text = ReadSmallFile(path, role);
  RefuseDeepKeys(path, text);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    Fail(ErrorCode::kBadRequest, "{}: not valid TOML ({}); lines look like: {}", PlaceIn(path, error.source()),
         error.description(), example);
  }
}

std::string ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  Fail(ErrorCode::kBadRequest, "this takes {}",
       node.is_array() ? "one value, not a list" : "quoted text, a number, true or false");
}

std::string KeyName(const toml::key& key) {
  std::string name(key.str());
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string PlaceIn(const std::string& path, const toml::source_region& region) {
  return fmt::format("{}:{}", path, region.begin.line);
}

}  // namespace memprofd::config

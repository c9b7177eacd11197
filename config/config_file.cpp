#include "config/config_file.h"

#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "config/setting_table.h"
#include "config/small_file.h"
#include "config/values.h"
#include "core/base/error.h"

namespace memprofd::config {
namespace {

// Every source hands over text, so that one parser serves flags, variables and the file.
std::string ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  Fail(ErrorCode::kBadRequest, "this takes {}",
       node.is_array() ? "one value, not a list" : "quoted text, a number, true or false");
}

std::string Anchored(const std::string& value, Shape shape, const std::filesystem::path& directory) {
  if (value.empty() || (shape != Shape::kPath && shape != Shape::kPaths && shape != Shape::kNamedPaths)) return value;
  const auto [name, path] = shape == Shape::kNamedPaths ? SplitAssignment(value, directory) : Assignment{"", value};
  return (name.empty() ? "" : name + '=') + (directory / path).string();
}

void ApplyEntry(std::string key, const toml::node& node, const std::filesystem::path& directory, Settings& settings) {
  if (node.is_table()) {
    Fail(ErrorCode::kBadRequest, "there are no sections such as [{}]; put every key at the top level", key);
  }
  std::ranges::replace(key, '-', '_');
  const Setting& setting = NearestSetting(key);
  if (setting.key != key) Fail(ErrorCode::kBadRequest, "unknown key '{}'; the nearest is '{}'", key, setting.key);
  try {
    std::vector<std::string> values;
    if (node.is_array() && setting.is_list()) {
      for (const toml::node& element : *node.as_array()) values.push_back(ScalarText(element));
    } else {
      values.push_back(ScalarText(node));
    }
    for (std::string& value : values) value = Anchored(value, setting.shape, directory);
    setting.assign(settings, values);
  } catch (const Error& error) {
    throw error.About(key);
  }
}

// toml++ limits how deep values nest, but recurses once for each part of a dotted key or a [section], without a limit.
void RefuseDeepKeys(const std::string& path, const std::string& text) {
  static const RE2 deep_key(R"re(((?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}))re", RE2::Latin1);
  re2::StringPiece key;
  if (!RE2::PartialMatch(text, deep_key, &key)) return;
  Fail(ErrorCode::kBadRequest, "{}:{}: a key has more than 32 dotted parts; put every key at the top level", path,
       1 + std::count(text.data(), key.data(), '\n'));
}

toml::table ParseToml(const std::string& path) {
  const std::string text = ReadSmallFile(path, "configuration file");
  RefuseDeepKeys(path, text);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    Fail(ErrorCode::kBadRequest, "{}:{}: not valid TOML ({}); lines look like: cache_size = \"256MiB\"", path,
         error.source().begin.line, error.description());
  }
}

}  // namespace

void ApplyConfigFile(const std::string& path, Settings& settings) {
  const toml::table table = ParseToml(path);
  const std::filesystem::path directory = std::filesystem::path(path).parent_path();
  for (const auto& [key, node] : table) {
    try {
      ApplyEntry(std::string(key.str()), node, directory, settings);
    } catch (const Error& error) {
      throw error.About(fmt::format("{}:{}", path, key.source().begin.line));
    }
  }
}

}  // namespace memprofd::config

#include <filesystem>
#include <vector>

#include "config/load.h"
#include "config/setting_table.h"
#include "config/toml_file.h"
#include "config/values.h"
#include "core/base/error.h"

namespace memprofd::config {
namespace {

std::string Anchored(const std::string& value, Shape shape, const std::filesystem::path& directory) {
  if (value.empty() || (shape != Shape::kPath && shape != Shape::kPaths && shape != Shape::kNamedPaths)) return value;
  const auto [name, path] = shape == Shape::kNamedPaths ? SplitAssignment(value, directory) : Assignment{"", value};
  return (name.empty() ? "" : name + '=') + (directory / path).string();
}

void ApplyEntry(const std::string& key, const toml::node& node, const std::filesystem::path& directory,
                Settings& settings) {
  if (node.is_table()) {
    Fail(ErrorCode::kBadRequest, "there are no sections such as [{}]; put every key at the top level", key);
  }
  const Setting& setting = NearestSetting(key);
  if (setting.key != key) Fail(ErrorCode::kBadRequest, "unknown key '{}'; the nearest is '{}'", key, setting.key);
  WithSubject(key, [&] {
    std::vector<std::string> values;
    if (node.is_array() && setting.is_list()) {
      for (const toml::node& element : *node.as_array()) values.push_back(ScalarText(element));
    } else {
      values.push_back(ScalarText(node));
    }
    for (std::string& value : values) value = Anchored(value, setting.shape, directory);
    setting.assign(settings, values);
  });
}

}  // namespace

void ApplyConfigFile(const std::string& path, Settings& settings) {
  const toml::table table = ReadToml(path, "configuration file", R"(cache_size = "256MiB")");
  const std::filesystem::path directory = std::filesystem::path(path).parent_path();
  for (const auto& entry : table) {
    WithSubject(PlaceIn(path, entry.first.source()),
                [&] { ApplyEntry(KeyName(entry.first), entry.second, directory, settings); });
  }
}

}  // namespace memprofd::config

#include "config/load.h"

#include <unistd.h>

#include <sstream>

#include "config/setting_table.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd::config {
namespace {

constexpr std::string_view kVariablePrefix = "MEMPROFD_";

// An empty variable counts as unset.
std::string Variable(const Sources& sources, const std::string& name) {
  const auto found = sources.environment.find(name);
  return found == sources.environment.end() ? "" : found->second;
}

std::vector<std::string> VariableValues(const Sources& sources, const Setting& setting) {
  const std::string text = Variable(sources, setting.variable());
  // Kubernetes sets MEMPROFD_PORT=tcp://... in every pod beside a service that is named memprofd.
  if (text.empty() || text.starts_with("tcp://")) return {};
  if (!setting.is_list() || setting.shape == Shape::kExpressions) return {text};
  std::vector<std::string> values;
  std::istringstream list(text);
  for (std::string value; std::getline(list >> std::ws, value, ',');) values.push_back(value);
  return values;
}

void Apply(const Setting& setting, const std::vector<std::string>& values, std::string_view source,
           Settings& settings) {
  if (!values.empty()) WithSubject(source, [&] { setting.assign(settings, values); });
}

}  // namespace

std::map<std::string, std::string> ProcessEnvironment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with(kVariablePrefix)) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

Settings LoadSettings(const Sources& sources) {
  Settings settings;
  const std::string file = sources.config_file.empty() ? Variable(sources, "MEMPROFD_CONFIG") : sources.config_file;
  if (!file.empty()) ApplyConfigFile(file, settings);
  for (const Setting& setting : AllSettings()) {
    const auto flag = sources.flags.find(setting.key);
    if (flag != sources.flags.end() && !flag->second.empty()) {
      Apply(setting, flag->second, setting.key == kProfilesKey ? "PROFILE" : setting.flag(), settings);
    } else {
      Apply(setting, VariableValues(sources, setting), setting.variable(), settings);
    }
  }
  const std::string fallback = Variable(sources, "MEMPROFD_FALLBACK_PROFILE");
  if (settings.profiles.empty() && !fallback.empty()) settings.profiles = {fallback};
  const std::string root = Variable(sources, "MEMPROFD_FALLBACK_SOURCE_ROOT");
  if (settings.source_roots.empty() && !root.empty()) settings.source_roots = {root};
  return settings;
}

std::vector<std::string> MisspeltVariables(const Sources& sources) {
  std::vector<std::string> messages;
  for (const auto& [name, value] : sources.environment) {
    if (!name.starts_with(kVariablePrefix)) continue;
    const std::string key = LowerCase(name.substr(kVariablePrefix.size()));
    const Setting& nearest = NearestSetting(key);
    if (name != nearest.variable() && EditDistance(key, nearest.key) <= 2) {
      messages.push_back(fmt::format("{} is ignored; did you mean {}?", name, nearest.variable()));
    }
  }
  return messages;
}

}  // namespace memprofd::config

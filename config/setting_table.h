#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace memprofd::config {

// The one setting whose values are a command's plain arguments.
inline constexpr std::string_view kProfilesKey = "profiles";

// The heading in --help. It also decides which commands have the flag.
enum class Group { kInput, kAnalysis, kServer, kLogs };

enum class Shape {
  kSwitch,
  kValue,
  kPath,
  kValues,
  kExpressions,  // They may have commas, so a variable holds only one.
  kPaths,
  kNamedPaths,  // Each is PATH or NAME=PATH.
};

// One setting. The key `cache_size` is also the flag --cache-size and the variable MEMPROFD_CACHE_SIZE.
struct Setting {
  std::string_view key;
  Group group;
  Shape shape;
  std::string_view placeholder;
  std::string_view help;
  // Takes the one value, or all of a list's. Throws kBadRequest.
  void (*assign)(Settings&, std::span<const std::string> values);

  bool is_list() const { return shape != Shape::kSwitch && shape != Shape::kValue && shape != Shape::kPath; }
  std::string flag() const;
  std::string variable() const;
};

std::span<const Setting> AllSettings();

// The setting of this key, or else the one most like it.
const Setting& NearestSetting(std::string_view key);

}  // namespace memprofd::config

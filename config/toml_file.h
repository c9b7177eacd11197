#pragma once

#include <toml++/toml.h>

#include <string>
#include <string_view>

// What the files that people type have in common. Only this layer sees toml++.
namespace memprofd::config {

// `role` names the file in errors, and `example` is a line of it. Throws kSystem if it cannot be read, and kBadRequest
// with the line if it is not TOML.
toml::table ReadToml(const std::string& path, std::string_view role, std::string_view example);

// Every source hands over text, so that one parser serves flags, variables and files.
std::string ScalarText(const toml::node& node);

// With underscores for hyphens.
std::string KeyName(const toml::key& key);

// "PATH:LINE".
std::string PlaceIn(const std::string& path, const toml::source_region& region);

}  // namespace memprofd::config

#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "server/api/api.h"

namespace memprofd {

// A route's parameters by name. Empty ones are left out.
using RouteParameters = std::map<std::string, std::string>;

// The routes, asked in this process by a command.
class LocalApi {
 public:
  explicit LocalApi(Settings settings, CommandHooks hooks = {});

  // Throws the route's error, or why symbols failed to load.
  nlohmann::json Ask(const std::string& path, RouteParameters parameters);
  http::Response Respond(std::string_view target) { return api_.Ask(target); }

  const Catalog& catalog() const { return catalog_; }
  // The daemon goes on without names; one answer without them would pass for the right one.
  void RequireSymbolsLoaded() const;
  // Does what the daemon's watcher would. Gives the profiles in use that have only GUIDs.
  std::vector<std::string> LoadNames() const;
  void WarnOfMissingNames() const;

 private:
  const Settings settings_;
  Catalog catalog_;
  Api api_;
};

struct BaseOptions {
  std::string base;  // [NAME=]FILE; empty for none.
  double base_scale = 1;
  bool normalize = false;
};

// The names of the profile that a command is about, and of the one that it is compared with, if any.
struct Sides {
  std::string profile;
  std::string base;
};

// Makes `settings` serve its one profile and `base`, which may be empty. Each is [NAME=]FILE. Two runs often have one
// file name, in two folders; they are then called "base" and "new".
Sides ServeSides(const std::string& base, Settings& settings);

// What the reader of a page that is sent on has to know of the profiles.
std::vector<std::string> DoubtsAbout(LocalApi& api, const Sides& sides);

void RequireNotAnInput(const std::string& output, const std::vector<std::string>& inputs);
void WriteOut(std::string_view bytes);

}  // namespace memprofd

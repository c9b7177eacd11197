#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file/read_intact.h"
#include "server/api/api.h"

namespace memprofd {

// A route's parameters by name. Empty ones are left out.
using RouteParameters = std::map<std::string, std::string>;

// The profiles of a command, opened as the daemon would open them.
class LocalApi {
 public:
  explicit LocalApi(Settings settings, CommandHooks hooks = {});

  // Gives what `work` makes of a call with the target's parameters. Throws if a profile was rewritten meanwhile, or
  // if symbols failed to load.
  template <typename Work>
  auto Run(const Target& target, Work work) {
    Call call = api_.Begin(target);
    auto result = ReadIntact(call, [&] { return work(call); });
    RequireSymbolsLoaded();
    return result;
  }
  http::Response Respond(std::string_view target) { return api_.Ask(target); }

  const Catalog& catalog() const { return catalog_; }
  // The daemon serves a profile whose symbols failed to load. A command fails, since its answer would look complete.
  void RequireSymbolsLoaded() const;
  // Loads the names of the open profiles, and gives the profiles that have none.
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

  // `nullopt` means normalize.
  std::optional<Scale> scale() const { return normalize ? std::nullopt : std::optional(Scale(base_scale)); }
};

// The profiles of a comparison.
struct Sides {
  struct Side {
    std::string name;
    std::string title;  // For a reader: the name, or the path if the two files have one name.
  };
  Side base;  // Empty for none.
  Side current;
};

// Makes `settings` serve its one profile and `base`, which may be empty. Each is [NAME=]FILE. Two runs often have one
// file name, in two folders; they are then called "base" and "new".
Sides ServeSides(const std::string& base, Settings& settings);

// Through any links. False if either is missing.
bool IsSameFile(const std::string& one, const std::string& other);
void RequireNotAnInput(const std::string& output, const std::vector<std::string>& inputs);
void WriteOut(std::string_view bytes);

}  // namespace memprofd

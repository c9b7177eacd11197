#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/query/context_view.h"
#include "proto-json/answers/answer_writer.h"
#include "proto-json/request/parameters.h"
#include "server/catalog/catalog.h"

namespace memprofd {

// What a route's answer may draw on, beyond the request.
struct Services {
  const Settings& settings;
  Catalog& catalog;
  LruCache& cache;
};

// A profile that an answer was made from, and the name that it was asked for by.
struct UsedProfile {
  std::string asked_name;
  std::shared_ptr<const Generation> generation;
};

// The thresholds and the filter of one request.
struct Lens {
  Thresholds thresholds;
  Filter filter;
};

// One request while it is answered. It takes each profile's generation once and keeps it.
class Call {
 public:
  Call(const Services& services, Target target) : services_(services), target_(std::move(target)) {}

  const Services& services() const { return services_; }
  const Target& target() const { return target_; }
  const std::stop_token& stop() const { return stop_; }
  void set_stop(std::stop_token stop) { stop_ = std::move(stop); }

  // The name in `profile`; empty for the default.
  std::string_view profile_name() const { return target_.Text("profile").value_or(""); }
  // Spares `Open` the catalog, which may wait.
  void Adopt(std::shared_ptr<const Generation> generation);

  // Opens the request's profile, and holds it against the revision that a `next` link pinned.
  const Generation& Open();
  // The same for the profile in `base`, which has to be given.
  const Generation& OpenBase();

  const std::vector<UsedProfile>& used() const { return used_; }
  // Throws kUnavailable if a file was rewritten, which voids what was read and any error that came of it.
  void RequireIntact() const;

  // These wait for the names.
  const Names* NamesOf(const Generation& generation) const { return generation.AwaitNames(stop_); }
  const Names& RequireNames(const Generation& generation, std::string_view needed_for) const;
  Question Ask(const Generation& generation, const Lens& lens) const;
  Envelope EnvelopeOf(const Generation& generation, PageRange range = {}) const;

  // A name counts as a linkage name if its hash `is_known`, and is otherwise looked up in the symbols.
  Guid Resolve(const Generation& generation, const FunctionRef& function, bool is_known) const;

 private:
  const Generation& Use(std::string_view name, std::string_view revision_parameter);
  std::string LinkToPage(std::uint64_t offset) const;

  const Services& services_;
  const Target target_;
  std::stop_token stop_;
  std::vector<UsedProfile> used_;  // The request's profile comes first.
};

// Throws kBadRequest, naming the field, unless the profile has all of them.
void RequireFields(const Generation& generation, std::initializer_list<Field> fields, std::string_view needed_for);
void RequireClasses(const Generation& generation, std::string_view needed_for);
void RequireMetric(const Generation& generation, Metric metric);

}  // namespace memprofd

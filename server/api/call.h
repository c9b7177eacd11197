#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/query/context_view.h"
#include "core/query/scratch.h"
#include "proto-json/answers/answer_writer.h"
#include "proto-json/request/parameters.h"
#include "server/api/trend_store.h"
#include "server/catalog/catalog.h"

namespace memprofd {

struct Route;

// The warning about a profile that is no recording, where it is compared with one.
inline constexpr std::string_view kMissesLibraryBytes =
    "it is from LLVM's runtime, which misses bytes that libraries allocate, so the difference to a recording is not "
    "all growth; record both with 'memprofd record'";

// Callbacks of the command that runs the routes. Each may be empty.
struct CommandHooks {
  std::function<std::uint64_t()> dropped_log_lines;
  // For each of an answer's `warnings`, also where its format has no place for them.
  std::function<void(const std::string&)> on_warning;
};

// What a route may use, beyond the request.
struct Services {
  const Settings& settings;
  Catalog& catalog;
  LruCache& cache;
  TrendStore& trends;
  CommandHooks hooks;
  std::vector<FunctionPattern> hide{settings.hide.begin(), settings.hide.end()};
};

// A profile that an answer was made from, and the name that it was asked for by.
struct UsedProfile {
  std::string asked_name;
  std::shared_ptr<const Generation> generation;
};

// One request or command while it is answered. It takes each profile's generation once and keeps it.
class Call {
 public:
  // Estimates the memory that work on a profile takes while it runs.
  using Scratch = std::uint64_t (*)(const Profile&);

  // Throws kBadRequest for a parameter that the route does not take, and for bad thresholds or filters.
  Call(const Services& services, const Route& route, Target target, std::stop_token stop);
  // A part of a request about many profiles, which has these open. Its warnings are its caller's to report.
  Call(const Call& whole, std::initializer_list<std::shared_ptr<const Generation>> generations, bool wants_names);

  const Services& services() const { return services_; }
  const Target& target() const { return target_; }
  // What stands for the pattern's {placeholder}, decoded.
  std::string_view argument() const { return argument_; }
  const Thresholds& thresholds() const { return thresholds_; }
  const std::stop_token& stop() const { return stop_; }

  // Opens the request's profile, and checks the revision that a `next` link pinned.
  const Generation& Open();
  // The same for the profile that it is compared with.
  const Generation& OpenBase(std::string_view name);

  const std::vector<UsedProfile>& used() const { return used_; }
  // Throws kUnavailable if a file was rewritten, which voids what was read and any error that came of it.
  void RequireIntact() const;

  // Waits for these bytes of work_memory, and keeps them until the call ends. Wait for names first: reading them takes
  // memory from the same budget.
  void Reserve(std::uint64_t bytes);
  // Shrinks the reservation to the size of the finished answer, and hands it over.
  MemoryBudget::Reservation TakeReservation(std::uint64_t bytes);
  // The first call waits for the names of the open profiles, and then reserves what asking all of them takes.
  Question Ask(const Generation& generation, Scratch scratch = PassScratchBytes);
  // The same, if the profile has what the ranking needs.
  Question AskRanked(const Generation& generation, const Ranking& ranking);
  // As `Ask`, but what would be a warning is an error, since the figures will stand beside those of other profiles.
  Question AskInSeries(const Generation& generation);
  const Filter& filter() const { return filter_; }

  // These wait for the names.
  const Names* NamesOf(const Generation& generation) const {
    return wants_names_ ? generation.AwaitNames(stop_) : nullptr;
  }
  const Names& RequireNames(const Generation& generation, std::string_view needed_for) const;
  Envelope EnvelopeOf(const Generation& generation, PageRange range = {}) const;
  std::vector<std::string> Warnings() const;
  // Passes them to the hook `on_warning`.
  void Warn(const std::vector<std::string>& warnings) const;

  // A name counts as a linkage name if its hash `is_known`, and is otherwise looked up in the symbols.
  Guid Resolve(const Generation& generation, const FunctionRef& function, bool is_known) const;
  // Throws kNotFound unless a frame or a record of the profile has the function.
  Guid RequireFunction(const Generation& generation, const FunctionRef& function) const;

 private:
  const Generation& Use(std::string_view name, std::string_view revision_parameter);
  std::string LinkToPage(std::uint64_t offset) const;

  const Services& services_;
  const Route& route_;
  const Target target_;
  const std::stop_token stop_;
  std::string_view argument_;
  Thresholds thresholds_;
  Filter filter_;
  std::vector<UsedProfile> used_;  // The request's profile comes first.
  std::optional<MemoryBudget::Reservation> reservation_;
  const bool is_part_ = false;
  const bool wants_names_ = true;
  bool has_asked_ = false;  // Only a question may build the contexts.
};

// An estimate of the memory that a page takes while it is written, if it is made from so many bytes of a file.
std::uint64_t PageBytesFor(std::uint64_t stored_bytes);

// Throws kBadRequest, naming the field, unless the profile has all of them.
void RequireFields(const Generation& generation, std::initializer_list<Field> fields, std::string_view needed_for);
void RequireClasses(const Generation& generation, std::string_view needed_for);
void RequireMetric(const Generation& generation, Metric metric);

}  // namespace memprofd

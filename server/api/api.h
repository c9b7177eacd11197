#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "core/base/lazy.h"
#include "core/base/lru_cache.h"
#include "server/api/route.h"
#include "server/http/message.h"

namespace memprofd {

// Takes a request target to its route, and keeps the rendered answers. The daemon and the commands enter here.
// It has to outlive its responses.
class Api : public http::Service {
 public:
  // Both have to outlive it.
  Api(Catalog& catalog, const Settings& settings, CommandHooks hooks = {})
      : cache_(settings.cache_bytes),
        trends_(settings.profile_memory_bytes / 4),
        services_{settings, catalog, cache_, trends_, std::move(hooks)} {}

  std::optional<http::Response> HandleAtOnce(const http::Request& request) override;
  http::Response Handle(const http::Request& request, const std::stop_token& stop) override;
  bool IsPublic(std::string_view target) const override;

  // Both steps, on this thread.
  http::Response Ask(std::string_view target, const std::stop_token& stop = {});
  // For a command, which asks core itself and wants no JSON. The path has to be a route's.
  Call Begin(const Target& target);

 private:
  // The generations that an answer was made from, by the names that they were asked for by.
  using Origins = std::vector<std::pair<std::string, std::uint64_t>>;

  // The key is the target alone, so that a hit needs no parsing. The origins are checked instead.
  struct Cached {
    std::shared_ptr<const http::Content> content;
    Origins origins;
  };

  // What identical requests share, until the last of their clients has it.
  struct Shared {
    http::Response response;
    Origins origins;
    MemoryBudget::Reservation reservation;
    bool is_reusable = true;
  };

  std::optional<std::string> WithPreviousNamed(const Route& route, const Target& asked);
  bool AreCurrent(const Origins& origins) const;
  std::shared_ptr<const void> Admit(Route::Kind kind);
  http::Response AnswerAlone(const Route& route, const http::Request& request, const std::stop_token& stop);
  http::Response AnswerShared(const Route& route, const http::Request& request, const std::stop_token& stop);
  Shared Compute(const Route& route, const http::Request& request, const std::stop_token& stop);

  LruCache cache_;
  TrendStore trends_;
  const Services services_;
  LazyByKey<Shared> shared_;
  std::array<std::atomic<std::size_t>, Route::kExport + 1> under_way_{};  // By kind.
};

}  // namespace memprofd

#pragma once

#include <memory>
#include <string>

#include "core/base/lru_cache.h"
#include "server/api/route.h"
#include "server/http/message.h"

namespace memprofd {

// Takes a request target to its route, and keeps the rendered answers. The daemon, `get` and `lsp` all enter here.
class Api : public http::Service {
 public:
  // Both have to outlive it.
  Api(Catalog& catalog, const Settings& settings)
      : cache_(settings.cache_bytes), services_{settings, catalog, cache_} {}

  http::Outcome Handle(const http::Request& request) override;
  bool IsPublic(std::string_view target) const override;

  // Does all the work on this thread.
  http::Response Ask(std::string_view target, const std::stop_token& stop = {});

 private:
  struct CachedAnswer;

  bool IsCurrent(const CachedAnswer& cached) const;
  http::Outcome Start(const Route& route, const http::Request& request, std::string_view cache_key);
  http::Response Finish(const Route& route, const std::shared_ptr<Call>& call, const Plan& plan, bool may_gzip,
                        std::string_view cache_key);

  LruCache cache_;
  const Services services_;
};

}  // namespace memprofd

#include <optional>

#include "core/base/mutex.h"
#include "server/api/api.h"
#include "server/catalog/catalog.h"
#include "server/lsp/backend.h"

namespace memprofd::lsp {
namespace {

class LocalRoutes final : public Backend {
 public:
  LocalRoutes(Settings settings, std::function<void()> on_reloaded)
      : settings_(std::move(settings)), on_reloaded_(std::move(on_reloaded)) {}

  Reply Ask(const std::string& target, std::chrono::seconds /*timeout*/, const std::stop_token& stop) override {
    const std::stop_callback on_stop(stop, [this] { loading_.request_stop(); });
    const http::Response response = Open().Ask(target, stop);
    return {static_cast<unsigned>(response.status), response.content->bytes};
  }

 private:
  Api& Open() {
    const Lock lock(mutex_);
    if (api_) return *api_;
    const auto start = std::chrono::steady_clock::now();
    if (failure_ && start < next_attempt_) throw Error(*failure_);
    try {
      catalog_.emplace(settings_, Progress{.stop = loading_.get_token()});
    } catch (const Error& error) {
      // Attempts take a tenth of the time at most: a raw dump can fail after reading a large binary.
      failure_ = error;
      next_attempt_ = start + 10 * (std::chrono::steady_clock::now() - start);
      throw;
    }
    catalog_->Watch(on_reloaded_);
    return api_.emplace(*catalog_, settings_);
  }

  const Settings settings_;
  const std::function<void()> on_reloaded_;
  std::stop_source loading_;
  Mutex mutex_;
  std::optional<Error> failure_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point next_attempt_ GUARDED_BY(mutex_);
  std::optional<Catalog> catalog_ GUARDED_BY(mutex_);
  std::optional<Api> api_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Backend> LocalBackend(Settings settings, std::function<void()> on_reloaded) {
  return std::make_unique<LocalRoutes>(std::move(settings), std::move(on_reloaded));
}

}  // namespace memprofd::lsp

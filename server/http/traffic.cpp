#include "server/http/traffic.h"

#include <algorithm>
#include <list>

#include "core/base/mutex.h"

namespace memprofd::http {
namespace {

// Only a reader ever contends for the lock.
struct alignas(64) TrafficShard {
  Mutex mutex;
  Traffic traffic GUARDED_BY(mutex);
};

Mutex shards_mutex;
std::list<TrafficShard> traffic_shards GUARDED_BY(shards_mutex);

TrafficShard& OwnShard() {
  thread_local TrafficShard* shard = nullptr;
  if (shard == nullptr) {
    const Lock lock(shards_mutex);
    shard = &traffic_shards.emplace_back();
  }
  return *shard;
}

void AddTo(RouteTraffic& sum, const RouteTraffic& part) {
  for (const auto& [status, count] : part.requests_by_status) sum.requests_by_status[status] += count;
  std::ranges::transform(sum.requests_by_latency, part.requests_by_latency, sum.requests_by_latency.begin(),
                         std::plus());
  sum.seconds += part.seconds;
  sum.body_bytes += part.body_bytes;
}

}  // namespace

void CountExchange(const Exchange& exchange) {
  const double seconds = std::chrono::duration<double>(exchange.duration).count();
  const auto bucket = std::ranges::lower_bound(kLatencyBoundsSeconds, seconds) - kLatencyBoundsSeconds.begin();
  TrafficShard& shard = OwnShard();
  const Lock lock(shard.mutex);
  RouteTraffic& route = shard.traffic.routes[exchange.route];
  ++route.requests_by_status[exchange.status];
  ++route.requests_by_latency[static_cast<std::size_t>(bucket)];
  route.seconds += seconds;
  route.body_bytes += exchange.body_bytes;
}

void CountConnectionOpened() {
  TrafficShard& shard = OwnShard();
  const Lock lock(shard.mutex);
  ++shard.traffic.connections_opened;
}

void CountConnectionClosed() {
  TrafficShard& shard = OwnShard();
  const Lock lock(shard.mutex);
  ++shard.traffic.connections_closed;
}

Traffic TrafficSoFar() {
  Traffic sum;
  const Lock list_lock(shards_mutex);
  for (TrafficShard& shard : traffic_shards) {
    const Lock lock(shard.mutex);
    for (const auto& [name, route] : shard.traffic.routes) AddTo(sum.routes[name], route);
    sum.connections_opened += shard.traffic.connections_opened;
    sum.connections_closed += shard.traffic.connections_closed;
  }
  return sum;
}

}  // namespace memprofd::http

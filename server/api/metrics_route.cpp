#include <unistd.h>

#include <ctime>
#include <fstream>

#include "core/model/totals.h"
#include "proto-json/answers/prometheus_writer.h"
#include "server/api/route.h"
#include "server/http/traffic.h"

namespace memprofd {
namespace {

// Prometheus's rate() ignores the first value of a series, so without these zeros the first errors raise no alert.
http::Traffic WithErrorsAtZero(http::Traffic traffic) {
  for (const Route& route : Routes()) {
    for (const int status : {400, 404, 409, 422, 500, 503}) traffic.routes[route.pattern].requests_by_status[status];
  }
  for (const int status : {400, 401, 403, 404, 405, 414, 431, 500, 503}) {
    traffic.routes[http::Response().route].requests_by_status[status];
  }
  return traffic;
}

void WriteTrafficMetrics(PrometheusWriter& out) {
  const http::Traffic traffic = http::TrafficSoFar();
  out.Counter("memprofd_http_requests_total", "Requests, by route and status.");
  for (const auto& [route, counts] : WithErrorsAtZero(traffic).routes) {
    for (const auto& [status, count] : counts.requests_by_status) {
      out.Sample(count, {{"route", route}, {"code", std::to_string(status)}});
    }
  }
  out.Histogram("memprofd_http_request_duration_seconds", "From a complete request to the end of its answer.");
  for (const auto& [route, counts] : traffic.routes) {
    out.Buckets({"route", route}, http::kLatencyBoundsSeconds, counts.requests_by_latency, counts.seconds);
  }
  out.Counter("memprofd_http_response_bytes_total", "Bytes of response bodies.");
  for (const auto& [route, counts] : traffic.routes) out.Sample(counts.body_bytes, {{"route", route}});
  out.Counter("memprofd_http_connections_total", "Connections accepted.").Sample(traffic.connections_opened);
  out.Gauge("memprofd_http_open_connections", "Connections that are open.");
  out.Sample(traffic.connections_opened - traffic.connections_closed);
}

void WriteCacheMetrics(PrometheusWriter& out, const CacheStats& cache) {
  out.Counter("memprofd_cache_hits_total", "Look-ups of records and answers that the cache had.").Sample(cache.hits);
  out.Counter("memprofd_cache_misses_total", "Look-ups that it did not have.").Sample(cache.misses);
  out.Counter("memprofd_cache_evictions_total", "Entries dropped to make room.").Sample(cache.evictions);
  out.Gauge("memprofd_cache_entries", "Entries in the cache.").Sample(cache.entries);
  out.Gauge("memprofd_cache_bytes", "What those entries take.").Sample(cache.bytes);
  out.Gauge("memprofd_cache_capacity_bytes", "The setting cache_size.").Sample(cache.capacity_bytes);
}

void WriteBudgetMetrics(PrometheusWriter& out, const MemoryBudget::Stats& budget) {
  out.Gauge("memprofd_work_bytes", "Reserved by work under way and by unsent answers.").Sample(budget.used_bytes);
  out.Gauge("memprofd_work_capacity_bytes", "The setting work_memory.").Sample(budget.capacity_bytes);
  out.Gauge("memprofd_work_waiting", "Work that waits for memory.").Sample(budget.waiting);
  out.Counter("memprofd_work_timeouts_total", "Work that was refused after work_timeout.").Sample(budget.timeouts);
}

void WriteCatalogMetrics(PrometheusWriter& out, const std::vector<ProfileStatus>& profiles, const Catalog& catalog) {
  const ReloadCounts& reloads = catalog.reloads();
  out.Counter("memprofd_reloads_total", "Attempts to load a profile again, by result.");
  out.Sample(reloads.succeeded.load(), {{"result", "ok"}}).Sample(reloads.failed.load(), {{"result", "failed"}});
  out.Gauge("memprofd_profiles", "Profiles that are known, open or not.").Sample(catalog.size());
  out.Gauge("memprofd_profile_error", "1 if the present file of a profile could not be loaded.");
  for (const ProfileStatus& profile : profiles) {
    out.Sample(profile.error ? 1 : 0, {{"profile", profile.name}});
  }
  out.Gauge("memprofd_profile_memory_bytes", "Memory of an open profile's indexes and symbols.");
  for (const ProfileStatus& profile : profiles) {
    if (profile.generation) out.Sample(profile.generation->memory_bytes(), {{"profile", profile.name}});
  }
}

struct LabelledTotals {
  PrometheusWriter::Label label;
  MetricSet metrics;
  Totals totals;
};

// `infix` goes after "memprofd_" in each name.
void WriteTotalsMetrics(PrometheusWriter& out, std::string_view infix, const std::vector<LabelledTotals>& known) {
  const auto write = [&](std::string_view name, std::string_view help, auto value_of) {
    out.Gauge(std::string(name).insert(name.find('_') + 1, infix), help);
    for (const LabelledTotals& one : known) {
      if (const std::optional<std::uint64_t> value = value_of(one)) out.Sample(*value, {one.label});
    }
  };
  write("memprofd_profile_contexts", "Allocation contexts.",
        [](const LabelledTotals& one) { return one.totals.contexts; });
  write("memprofd_profile_cold_contexts", "Cold contexts.", [](const LabelledTotals& one) {
    return one.metrics.has_classes() ? std::optional(one.totals.cold_contexts) : std::nullopt;
  });
  for (const Metric metric : kAllMetrics) {
    write(TraitsOf(metric).gauge, TraitsOf(metric).help, [&](const LabelledTotals& one) {
      return one.metrics.Has(metric) ? std::optional(one.totals[metric]) : std::nullopt;
    });
  }
}

void WriteOpenTotals(PrometheusWriter& out, const std::vector<ProfileStatus>& profiles) {
  std::vector<LabelledTotals> known;
  for (const ProfileStatus& status : profiles) {
    if (const auto own = status.generation ? status.generation->known_totals() : nullptr) {
      known.push_back({{"profile", status.name}, own->metrics, own->totals});
    }
  }
  WriteTotalsMetrics(out, "", known);
}

void WriteNewestTotals(PrometheusWriter& out, const std::vector<NewestTotals>& newest) {
  std::vector<LabelledTotals> known;
  out.Gauge("memprofd_newest_profile_info", "Always 1. Names the newest good profile of a directory.");
  for (const NewestTotals& one : newest) {
    out.Sample(1, {{"directory", one.directory}, {"profile", one.profile}});
    known.push_back({{"directory", one.directory}, one.known->metrics, one.known->totals});
  }
  out.Gauge("memprofd_newest_profile_modified_seconds", "When its file was written, in Unix time.");
  for (const NewestTotals& one : newest) {
    out.Sample(one.known->stamp.modified_ns / 1'000'000'000, {{"directory", one.directory}});
  }
  WriteTotalsMetrics(out, "newest_", known);
}

void WriteProcessMetrics(PrometheusWriter& out) {
  out.Gauge("memprofd_build_info", "Always 1.").Sample(1, {{"version", MEMPROFD_VERSION}});
  out.Counter("process_cpu_seconds_total", "Processor time, user and system.");
  out.Sample(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::uint64_t virtual_pages = 0;
  std::uint64_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages) {
    out.Gauge("process_resident_memory_bytes", "Resident memory, with the pages of mapped profiles.");
    out.Sample(resident_pages * static_cast<std::uint64_t>(getpagesize()));
  }
}

}  // namespace

Answer AnswerMetrics(Call& call) {
  const Services& services = call.services();
  const std::vector<ProfileStatus> profiles = services.catalog.ListInUse();
  PrometheusWriter out;
  WriteTrafficMetrics(out);
  WriteCacheMetrics(out, services.cache.stats());
  WriteBudgetMetrics(out, services.catalog.budget().stats());
  WriteCatalogMetrics(out, profiles, services.catalog);
  WriteOpenTotals(out, profiles);
  WriteNewestTotals(out, services.catalog.newest());
  out.Counter("memprofd_log_lines_dropped_total", "Log lines that standard error did not take in time.")
      .Sample(services.hooks.dropped_log_lines ? services.hooks.dropped_log_lines() : 0);
  WriteProcessMetrics(out);
  return {out.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace memprofd

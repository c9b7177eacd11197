#include "server/api/export_routes.h"

#include "proto-json/exports/folded_export.h"
#include "proto-json/exports/jsonl_export.h"
#include "proto-json/exports/pprof_export.h"
#include "proto-json/exports/yaml_export.h"

// What can fail early is done before the stream starts, so that it is a problem document and HEAD sees it too.
namespace memprofd {

Plan PlanPprofExport(const RouteRequest& request) {
  return {[lens = LensOf(request)](Call& call) -> Answer {
    RequireFields(call.Open(), {Field::kAllocCount, Field::kTotalSize}, "pprof");
    call.Ask(call.Open(), lens).profile.Contexts();
    return {.type = "application/vnd.google.protobuf+gzip", .stream = [lens](Call& same, const Sink& sink) {
              ExportPprof(same.Ask(same.Open(), lens), same.Open().name(), sink);
            }};
  }};
}

Plan PlanFoldedExport(const RouteRequest& request) {
  const Metric metric = ParseMetric(request.target, "metric").value_or(Metric::kTotalSize);
  return {[lens = LensOf(request), metric](Call& call) -> Answer {
    RequireMetric(call.Open(), metric);
    call.Ask(call.Open(), lens).profile.Contexts();
    return {.type = "text/plain; charset=utf-8", .stream = [lens, metric](Call& same, const Sink& sink) {
              ExportFolded(same.Ask(same.Open(), lens), metric, sink);
            }};
  }};
}

Plan PlanJsonLinesExport(const RouteRequest& request) {
  return {[thresholds = ThresholdsOf(request)](Call& call) -> Answer {
    call.Open().profile().RecordsByGuid();
    return {.type = "application/x-ndjson", .stream = [thresholds](Call& same, const Sink& sink) {
              ExportJsonLines(same.EnvelopeOf(same.Open()), same.Open().profile(), thresholds, sink);
            }};
  }};
}

Plan PlanYamlExport(const RouteRequest& /*request*/) {
  return {[](Call& call) -> Answer {
    call.Open().profile().RecordsByGuid();
    return {.type = "application/yaml",
            .stream = [](Call& same, const Sink& sink) { ExportYaml(same.Open().profile(), sink); }};
  }};
}

}  // namespace memprofd

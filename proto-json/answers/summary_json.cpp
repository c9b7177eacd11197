#include <algorithm>

#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"

namespace memprofd {
namespace {

void WriteFormat(JsonWriter& json, const Layout& layout, std::uint64_t file_size) {
  json.Key("format").BeginObject().Member("version", layout.version);
  json.Member("container_version", layout.container_version).Key("schema").BeginArray();
  for (const Field field : layout.schema.fields()) {
    if (field != Field::kAccessHistogram) json.Value(TraitsOf(field).name);
  }
  json.EndArray().Member("file_size", file_size).EndObject();
}

void WriteStored(JsonWriter& json, const std::optional<StoredSummary>& stored) {
  if (!stored) {
    json.Member("stored", std::nullopt);
    return;
  }
  json.Key("stored").BeginObject().Member("contexts", stored->contexts);
  json.Member("cold_contexts", stored->cold_contexts).Member("hot_contexts", stored->hot_contexts);
  json.Member("max_cold_size", stored->max_cold_size).Member("max_warm_size", stored->max_warm_size);
  json.Member("max_hot_size", stored->max_hot_size).EndObject();
}

void WriteRaw(JsonWriter& json, const RawSummary& raw) {
  json.Key("raw").BeginObject().Member("version", raw.version).Member("segments", raw.segments);
  json.Member("dumps", raw.dumps).Member("dropped_size", raw.dropped_size).Member("note", LargeBlocksNote());
  if (!raw.unexplained_modules.empty()) {
    json.ListMember("unexplained_modules", raw.unexplained_modules, [&](const UnexplainedModule& module) {
      json.Member("build_id", module.build_id).Member("self_size", module.self_size);
      json.Member("total_size", module.total_size);
    });
  }
  json.EndObject();
}

// What a raw dump lost is told here too, without a run.
void WriteRecording(JsonWriter& json, const RecordingSection& section) {
  const bool has_run = section.run().has_value();
  if (!has_run && section.missed().empty()) {
    json.Member("recording", std::nullopt);
    return;
  }
  const RecordedRun run = section.run().value_or(RecordedRun());
  const std::chrono::system_clock::time_point started{std::chrono::nanoseconds(run.started_unix_ns)};
  json.Key("recording").BeginObject();
  has_run ? json.ArrayMember("command", run.command) : json.Member("command", std::nullopt);
  json.MemberIf(has_run, "started", IsoTimeWithMilliseconds(started));
  json.MemberIf(has_run, "ended", NameOf(run.ended)).MemberIf(has_run, "processes", run.processes);
  json.MemberIf(has_run, "peak_time", static_cast<double>(run.peak_time_ns) / 1e9);
  json.MemberIf(run.peak_rss != 0, "peak_rss", run.peak_rss).MemberIf(has_run, "counts_accesses", run.counts_accesses);
  json.ArrayMember("missed", section.missed()).EndObject();
}

void WriteBucketMembers(AnswerWriter& json, const Bucket& bucket) {
  json.Member("observations", bucket.observations).Member("alloc_count", bucket.alloc_count);
  json.Member("total_size", bucket.total_size);
  json.MemberIf(json.envelope().schema.CanClassify(), "cold_size", bucket.cold_size);
}

// `bound_of(i)` is where bucket i ends, in the answer's unit.
template <typename BoundOf>
void WriteHistogram(AnswerWriter& json, std::string_view key, Field of, std::span<const Bucket> buckets,
                    BoundOf bound_of, std::span<const Bucket> spanning = {}) {
  const Schema& schema = json.envelope().schema;
  if (!schema.Has(Field::kAllocCount) || !schema.Has(Field::kTotalSize) || !schema.Has(of)) {
    json.Member(key, std::nullopt);
    return;
  }
  json.ListMember(key, buckets, [&](const Bucket& bucket) {
    const auto i = static_cast<std::size_t>(&bucket - buckets.data());
    json.Member("from", i == 0 ? 0 : bound_of(i - 1));
    json.Member("below", i + 1 < buckets.size() ? std::optional(bound_of(i)) : std::nullopt);
    WriteBucketMembers(json, bucket);
    if (spanning.empty()) return;
    json.MemberIf(HasSizeRange(schema), "spanning_observations", spanning[i].observations);
    json.MemberIf(HasSizeRange(schema), "spanning_size", spanning[i].total_size);
  });
}

}  // namespace

void WriteFitMembers(JsonWriter& json, const Fit& fit) {
  json.Member("functions", fit.functions).Member("resolved", fit.resolved).Member("fit", NameOf(fit.verdict));
  if (!fit.unused_binaries.empty()) json.ArrayMember("unused_binaries", fit.unused_binaries);
}

std::string SummaryJson(const Envelope& envelope, const Question& question, const FileFacts& file,
                        const Summary& summary) {
  const Layout& layout = question.profile.reader().layout();
  const ContextTable& contexts = question.profile.Contexts();
  const RecordCounts& counts = contexts.counts();
  AnswerWriter json(envelope);
  WriteFormat(json.BeginAnswer(), layout, file.size);
  json.Member("records", counts.records).Member("alloc_functions", counts.alloc_functions);
  json.Member("alloc_sites", counts.alloc_sites).Member("call_sites", counts.call_sites);
  json.Member("observations", contexts.observation_count());
  json.TotalsMember("totals", summary.totals);
  json.ListMember("metrics", kAllMetrics, [&](Metric metric) {
    json.Member("name", NameOf(metric)).Member("title", envelope.metrics.TitleOf(metric, question.thresholds));
    json.Member("unit", NameOf(TraitsOf(metric).unit)).Member("available", envelope.metrics.Has(metric));
    json.Member("primary", TraitsOf(metric).is_primary)
        .Member("exact", envelope.metrics.IsExact(metric, question.thresholds));
  });
  json.MemberIf(contexts.duration_ms().has_value(), "duration", contexts.duration_ms().value_or(0) / 1000.0);
  json.Member("mean_live_size", MeanLiveSize(question.profile, summary.totals));
  WriteRecording(json, question.profile.recording());
  json.ArrayMember("hide", question.filter.hide, [](const FunctionPattern& pattern) { return pattern.expression(); });
  json.ThresholdsMember(question.thresholds);
  WriteStored(json, layout.summary);
  if (question.names != nullptr) {
    WriteFitMembers(json.Key("symbols").BeginObject(), question.names->fit());
    json.EndObject();
  }
  if (file.raw) WriteRaw(json, *file.raw);

  if (envelope.metrics.Has(Metric::kTotalSize)) {
    json.ListMember("top_functions", summary.top_functions, [&](const PlaceRow& row) {
      json.PlaceMembers(row.place, GroupBy::kFunction);
      json.TotalsMember("self", row.totals.self);
    });
  } else {
    json.Member("top_functions", std::nullopt);
  }
  WriteHistogram(json, "by_lifetime", Field::kTotalLifetime, summary.by_lifetime,
                 [](std::size_t i) { return kLifetimeBoundsMs[i] / 1000.0; });
  WriteHistogram(
      json, "by_size", Field::kTotalSize, summary.by_size, [](std::size_t i) { return kSizeBounds[i]; },
      summary.spanning_by_size);
  return json.EndObject().Finish();
}

std::string DistributionJson(const Envelope& envelope, const Thresholds& thresholds,
                             const std::vector<DistributionCell>& cells) {
  AnswerWriter json(envelope);
  json.BeginAnswer().ThresholdsMember(thresholds);
  const auto write_range = [&](std::string_view key, const std::array<double, 2>& edges) {
    json.Key(key).BeginObject().Member("from", static_cast<float>(edges[0]));
    json.Member("below", static_cast<float>(edges[1])).EndObject();
  };
  json.ListMember("cells", cells, [&](const DistributionCell& cell) {
    write_range("lifetime", cell.lifetime_s);
    write_range("access_density", cell.access_density);
    WriteBucketMembers(json, cell.sums);
    json.Member("value", cell.value);
  });
  return json.EndObject().Finish();
}

std::string SymbolGapsJson(const Envelope& envelope, const Fit& fit, const SymbolGaps& gaps) {
  AnswerWriter json(envelope);
  WriteFitMembers(json.BeginAnswer(), fit);
  json.TotalsMember("at_stake", gaps.at_stake);
  json.Member("unresolved_count", gaps.unresolved.count).Member("drifted_count", gaps.drifted.count);
  json.ListMember("unresolved", gaps.unresolved.rows, [&](const PlaceRow& row) {
    json.Member("guid", row.place.guid);
    json.TotalsMember("totals", row.totals.total);
  });
  json.ListMember("drifted", gaps.drifted.rows, [&](const PlaceRow& row) {
    const DriftedFunction& function =
        *std::ranges::lower_bound(fit.drifted, row.place.guid, {}, &DriftedFunction::guid);
    json.FunctionMembers(function.guid);
    json.ListMember("positions", function.positions, [&](const Position& position) {
      json.Member("line_offset", position.line_offset).Member("column", position.column);
    });
    json.TotalsMember("totals", row.totals.total);
  });
  json.NextMember(std::max(gaps.unresolved.rows.size(), gaps.drifted.rows.size()),
                  std::max(gaps.unresolved.count, gaps.drifted.count));
  return json.EndObject().Finish();
}

}  // namespace memprofd

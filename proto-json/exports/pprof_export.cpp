#include <algorithm>
#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "core/base/gzip_stream.h"
#include "proto-json/answers/units.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

// The field numbers of profile.proto.
namespace pprof {
enum Profile {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kString,
  kPeriodType = 11,
  kPeriod,
  kComment,
  kDefaultSampleType
};
enum ValueType { kType = 1, kUnit };
enum Sample { kLocationIds = 1, kValues, kLabel };
enum Label { kKey = 1, kText };
enum Mapping { kMappingId = 1, kMappingFile = 5, kHasFunctions = 7, kHasFiles, kHasLines, kHasInlineFrames };
enum Location { kLocationId = 1, kOfMapping, kLine = 4 };
enum Line { kOfFunction = 1, kLineNumber, kColumn };
enum Function { kFunctionId = 1, kName, kSystemName, kFile, kStartLine };
}  // namespace pprof

// Viewers know these four from Go's heap profiles.
std::string_view SampleTypeOf(Metric metric) {
  if (metric == Metric::kAllocCount) return "alloc_objects";
  if (metric == Metric::kTotalSize) return "alloc_space";
  if (metric == Metric::kLiveCount) return "inuse_objects";
  return metric == Metric::kLiveSize ? "inuse_space" : NameOf(metric);
}

// Repeated fields may come in any order, so each string, function and location is written when it is first needed.
// Their ids count from 1 in that order, as Parca and speedscope require.
class PprofExporter {
 public:
  PprofExporter(const Question& question, const Sink& sink)
      : view_(question),
        gzip_(sink),
        location_ids_(view_.frames().frames().size()),
        function_ids_(view_.functions().size()) {}

  void Run(std::string_view profile_name) {
    WriteHeader(profile_name);
    const Sink compress = [&](std::string_view bytes) { gzip_.Write(bytes); };
    view_.ForEach(view_.all(), Depth::kWhole, [&](const SeenContext& context) {
      WriteSample(context);
      FlushTo(compress, bytes_);
    });
    FlushTo(compress, bytes_, 1);
    gzip_.Finish();
  }

 private:
  static std::int64_t Clamped(std::uint64_t value) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX));
  }

  std::int64_t AddString(std::string_view text) {
    profile_.add_string(pprof::kString, text.data(), text.size());
    return string_count_++;
  }

  void AddValueType(pprof::Profile field, std::string_view type, std::string_view unit) {
    const std::int64_t type_index = AddString(type);
    const std::int64_t unit_index = AddString(unit);
    protozero::pbf_writer message(profile_, field);
    message.add_int64(pprof::kType, type_index);
    message.add_int64(pprof::kUnit, unit_index);
  }

  void WriteHeader(std::string_view profile_name) {
    AddString("");
    // All exports have the same types, or pprof could not compare them.
    for (const Metric metric : kAllMetrics) {
      AddValueType(pprof::kSampleType, SampleTypeOf(metric), NameOf(TraitsOf(metric).unit));
      if (view_.question().profile.metrics().Has(metric)) continue;
      profile_.add_int64(pprof::kComment, AddString(fmt::format("{} is 0 because the profile's schema cannot give it",
                                                                SampleTypeOf(metric))));
    }
    if (!view_.question().profile.metrics().is_recorded()) {
      profile_.add_int64(pprof::kComment, AddString("byte_seconds is an estimate"));
    }
    profile_.add_int64(pprof::kDefaultSampleType, AddString(SampleTypeOf(Metric::kTotalSize)));
    AddValueType(pprof::kPeriodType, "space", "bytes");
    profile_.add_int64(pprof::kPeriod, 1);
    hotness_key_ = AddString("hotness");
    for (std::size_t type = 0; type < hotness_.size(); ++type) {
      hotness_[type] = AddString(NameOf(static_cast<AllocType>(type)));
    }
    const std::int64_t name = AddString(profile_name);
    protozero::pbf_writer mapping(profile_, pprof::kMapping);
    mapping.add_uint64(pprof::kMappingId, 1);
    mapping.add_int64(pprof::kMappingFile, name);
    // These keep pprof from looking for a binary to symbolize with.
    for (const auto flag : {pprof::kHasFunctions, pprof::kHasFiles, pprof::kHasLines, pprof::kHasInlineFrames}) {
      mapping.add_bool(flag, true);
    }
  }

  // pprof keeps the file with the function, so one with lines in several files is written once for each.
  std::uint32_t FunctionId(FunctionIndex function, const FunctionSymbol* symbol, const Frame& frame) {
    const std::string_view path = symbol != nullptr ? symbol->FileAt(frame.line_offset, frame.column) : "";
    const bool is_own_file = symbol == nullptr || path == symbol->file();
    std::uint32_t& id = is_own_file ? function_ids_[function] : foreign_function_ids_[{function, path}];
    if (id != 0) return id;
    const std::int64_t name = AddString(LabelOf(view_.functions().guids()[function], symbol));
    const std::int64_t system_name = symbol != nullptr ? AddString(symbol->symbol) : name;
    const std::int64_t file = symbol != nullptr ? AddString(path) : 0;
    protozero::pbf_writer message(profile_, pprof::kFunction);
    message.add_uint64(pprof::kFunctionId, id = ++function_count_);
    message.add_int64(pprof::kName, name);
    message.add_int64(pprof::kSystemName, system_name);
    message.add_int64(pprof::kFile, file);
    message.add_int64(pprof::kStartLine, symbol != nullptr && is_own_file ? symbol->line().value_or(0) : 0);
    return id;
  }

  // One location for each frame, inlined or not: speedscope shows only the last line of a location.
  std::uint32_t LocationId(FrameIndex index) {
    std::uint32_t& id = location_ids_[index];
    if (id != 0) return id;
    const Frame& frame = view_.frames().frames()[index];
    const FunctionIndex function = view_.functions().Of(index);
    const FunctionSymbol* symbol = view_.question().SymbolOf(function);
    const std::uint32_t function_id = FunctionId(function, symbol, frame);
    protozero::pbf_writer location(profile_, pprof::kLocation);
    location.add_uint64(pprof::kLocationId, id = ++location_count_);
    location.add_uint64(pprof::kOfMapping, 1);
    protozero::pbf_writer line(location, pprof::kLine);
    line.add_uint64(pprof::kOfFunction, function_id);
    line.add_int64(pprof::kLineNumber, symbol != nullptr ? symbol->LineAt(frame.line_offset).value_or(0) : 0);
    line.add_int64(pprof::kColumn, frame.column);
    return id;
  }

  void WriteSample(const SeenContext& context) {
    stack_ids_.clear();
    for (const FrameIndex frame : context.stack) stack_ids_.push_back(LocationId(frame));
    std::array<std::int64_t, kMetrics.size()> values{};
    for (const Metric metric : kAllMetrics) {
      if (view_.question().profile.metrics().Has(metric))
        values[static_cast<std::size_t>(metric)] = Clamped(context.totals[metric]);
    }
    protozero::pbf_writer sample(profile_, pprof::kSample);
    sample.add_packed_uint64(pprof::kLocationIds, stack_ids_.begin(), stack_ids_.end());
    sample.add_packed_int64(pprof::kValues, values.begin(), values.end());
    if (!view_.question().profile.schema().CanClassify()) return;
    protozero::pbf_writer label(sample, pprof::kLabel);
    label.add_int64(pprof::kKey, hotness_key_);
    label.add_int64(pprof::kText, hotness_[static_cast<std::size_t>(context.type)]);
  }

  ContextView view_;
  GzipStream gzip_;
  std::string bytes_;
  protozero::pbf_writer profile_{bytes_};
  std::vector<std::uint32_t> location_ids_;
  std::vector<std::uint32_t> function_ids_;
  std::map<std::pair<FunctionIndex, std::string_view>, std::uint32_t> foreign_function_ids_;
  std::vector<std::uint32_t> stack_ids_;
  std::uint32_t location_count_ = 0;
  std::uint32_t function_count_ = 0;
  std::int64_t string_count_ = 0;
  std::int64_t hotness_key_ = 0;
  std::array<std::int64_t, 4> hotness_{};
};

}  // namespace

void ExportPprof(const Question& question, std::string_view profile_name, const Sink& sink) {
  PprofExporter(question, sink).Run(profile_name);
}

}  // namespace memprofd

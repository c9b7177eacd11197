#include "core/import/merger.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/advice.h"
#include "core/base/vectors.h"
#include "core/format/file_kind.h"
#include "core/hints/for_compiler.h"
#include "core/import/indexed_import.h"
#include "core/index/profile.h"
#include "core/write/indexed_writer.h"
#include "core/write/sections.h"

namespace memprofd {
namespace {

constexpr int kDefaultVersion = 3;
// LLVM 16 to 18, for which V0 is written, reject later fields and crash without one of these.
constexpr std::size_t kLlvm16FieldCount = 25;

// The fields that pass the test, by name. The histogram's address is no data, and nobody misses it.
template <typename Test>
std::string FieldNamesIf(const std::vector<Field>& fields, Test test) {
  std::string names;
  for (const Field field : fields) {
    if (field == Field::kAccessHistogram || !test(field)) continue;
    names.append(names.empty() ? "" : ", ").append(TraitsOf(field).name);
  }
  return names;
}

std::size_t CallsWithCallees(const Draft& draft) {
  std::size_t count = 0;
  for (const DraftRecord& record : draft.records()) {
    count += std::ranges::count_if(record.calls, [](const DraftCall& call) { return !call.callees.empty(); });
  }
  return count;
}

}  // namespace

Merger::Merger(MergePlan plan, Progress progress) : plan_(std::move(plan)), progress_(std::move(progress)) {}

std::vector<std::string> Merger::Add(std::string_view file, bool is_replaced) {
  std::vector<std::string> warnings;
  const std::size_t entries_before = draft_.infos.size();
  Contents contents = Identify(file) == FileKind::kRaw ? AddRaw(file, warnings) : AddIndexed(file, warnings);
  if (draft_.infos.size() == entries_before) {
    contents.fields.clear();
  } else {
    (contents.is_for_compiler ? has_compiler_input_ : has_measured_input_) = true;
  }
  input_fields_.insert(input_fields_.end(), contents.fields.begin(), contents.fields.end());
  RemoveRepeats(input_fields_);
  // Another profile for the compiler takes only sizes and classes, which are true.
  if (has_compiler_input_ && has_measured_input_ && !plan_.for_compiler) {
    Fail(ErrorCode::kUnsupported,
         "{} is for the compiler, and its counters are made up, so they cannot be added to measured ones; merge the "
         "recording that it was made from",
         contents.is_for_compiler ? "this profile" : "an earlier input");
  }
  if (contents.is_for_compiler) {
    warnings.emplace_back("it is for the compiler, and its counters are made up; merge the recordings");
  }
  if (is_replaced) replaced_ = std::move(contents);
  if (++input_count_ > 1) {
    draft_.UniteCallSites();
    draft_.summary.reset();
  }
  return warnings;
}

Merger::Contents Merger::AddIndexed(std::string_view file, std::vector<std::string>& warnings) {
  const IndexedReader reader(file);
  const Layout& layout = reader.layout();
  if (draft_.infos.size() == 0) draft_.infos = InfoPool(plan_.schema.value_or(layout.schema));
  const auto first_entry = static_cast<InfoIndex>(draft_.infos.size());
  const std::size_t callees_before = CallsWithCallees(draft_);
  NoteRecording(reader.recording().run().has_value());
  ImportRecords(reader, draft_, progress_);
  std::ranges::copy(reader.recording().Gaps(), std::back_inserter(draft_.missed));
  Contents contents{.fields = {layout.schema.fields().begin(), layout.schema.fields().end()},
                    .has_callees = CallsWithCallees(draft_) > callees_before,
                    .has_data_access = layout.data_access.has_value(),
                    .is_recorded = reader.recording().run().has_value(),
                    .never_kept = reader.recording().problem() ? "its recording section, which cannot be read" : ""};
  // The draft may have dropped the fields that tell, for the sake of an earlier input.
  contents.is_for_compiler = draft_.infos.schema().CanClassify()
                                 ? IsForCompiler(draft_.infos, first_entry)
                                 : IsForCompiler(Profile(file).Contexts(progress_.stop));
  // It is kept because it may have been computed with other thresholds.
  draft_.summary = layout.summary;
  if (layout.data_access) {
    DataAccess data = ReadDataAccess(*layout.data_access);
    draft_.data_access = draft_.data_access ? MergeDataAccess(*draft_.data_access, data) : std::move(data);
  }
  if (HasPgoCounters(file)) {
    warnings.emplace_back("its PGO counters are left out; keep using this file for -fprofile-use");
    contents.never_kept = "its PGO counters";
  }
  return contents;
}

Merger::Contents Merger::AddRaw(std::string_view file, std::vector<std::string>& warnings) {
  const RawProfile raw(file);
  NoteRecording(false);
  if (!raw_importer_) raw_importer_.emplace(plan_.binaries, plan_.binary_options, draft_, progress_);
  if (draft_.infos.size() == 0) draft_.infos = InfoPool(plan_.schema.value_or(raw.schema()));
  raw_importer_->Add(raw, warnings);
  forks_.Add(raw);
  if (raw.has_histograms()) {
    warnings.emplace_back("its access histograms are left out; no indexed version holds more than their sizes");
  }
  const Schema& schema = raw.schema();
  return {.fields = {schema.fields().begin(), schema.fields().end()},
          .never_kept = raw.has_histograms() ? "its access histograms" : ""};
}

// The recorder's counters are kept if every input has them.
void Merger::NoteRecording(bool is_recorded) {
  has_recorded_input_ |= is_recorded;
  if (is_recorded && input_count_ == 0) draft_.recording.emplace();
  if (!is_recorded) draft_.recording.reset();
}

MergedProfile Merger::Finish() && {
  const std::size_t cold_contexts = plan_.for_compiler ? RewriteForCompiler(draft_, *plan_.for_compiler) : 0;
  const std::size_t calls_with_callees = CallsWithCallees(draft_);
  const bool needs_v4 = calls_with_callees > 0 || draft_.data_access;
  MergedProfile merged{.version = plan_.version.value_or(needs_v4 ? 4 : kDefaultVersion),
                       .records = draft_.records().size()};
  if (!plan_.for_compiler) {
    SettleFields(merged.version, merged.warnings);
  } else if (cold_contexts == 0) {
    merged.warnings.push_back(fmt::format(
        "no context is cold at a lifetime of {} s and a density of {}, so nothing will be hinted cold{}",
        plan_.for_compiler->cold_lifetime_s, plan_.for_compiler->cold_density, Advice(NextStep::kChooseThresholds)));
  }
  RequireNothingLost(merged.version);
  if (merged.version < 4 && calls_with_callees > 0) {
    merged.warnings.push_back(fmt::format("the callee GUIDs of {} call sites are left out{}", calls_with_callees,
                                          Advice(NextStep::kWriteV4)));
  }
  if (merged.version < 4 && draft_.data_access) {
    merged.warnings.push_back("the data-access section is left out" + Advice(NextStep::kWriteV4));
  }
  if (forks_.relatives() > 0) {
    merged.warnings.push_back(fmt::format(
        "the dumps look like a parent and its forked children, or one is given twice ({} of {} inputs repeat an "
        "earlier one's process); what was allocated before a fork counts once for each dump, so merge only one dump "
        "of each run for true totals",
        forks_.relatives(), input_count_));
  }
  if (raw_importer_) {
    std::ranges::move(raw_importer_->Notes(), std::back_inserter(merged.warnings));
    std::ranges::move(raw_importer_->resolver().Doubts(), std::back_inserter(merged.warnings));
  }
  RemoveRepeats(draft_.missed);
  std::ranges::copy(draft_.missed, std::back_inserter(merged.warnings));
  if (plan_.for_compiler) {
    draft_.missed.clear();
  } else if (has_recorded_input_ && (!draft_.recording || merged.version == 0)) {
    merged.warnings.push_back(fmt::format("the peak, the live bytes and the timeline are left out, because {}",
                                          draft_.recording ? "V0 has no place for them" : "not every input has them"));
  }
  merged.bytes = WriteIndexed(draft_, merged.version, progress_);
  return merged;
}

void Merger::RequireNothingLost(int version) const {
  const auto require = [](bool is_kept, std::string_view part) {
    if (is_kept) return;
    Fail(ErrorCode::kBadRequest, "the output would replace an input and lose {}; write it to another path", part);
  };
  const std::string fields = FieldNamesIf(replaced_.fields, [&](Field field) {
    return !draft_.infos.schema().Has(field) && (!plan_.schema || plan_.schema->Has(field));
  });
  require(fields.empty(), "its fields " + fields);
  require(version >= 4 || !replaced_.has_callees, "its callee GUIDs, which need V4");
  require(version >= 4 || !replaced_.has_data_access, "its data-access section, which needs V4");
  require((version > 0 && draft_.recording) || !replaced_.is_recorded, "its peak, live bytes and timeline");
  require(replaced_.never_kept.empty(), replaced_.never_kept);
}

void Merger::SettleFields(int version, std::vector<std::string>& warnings) {
  const auto warn = [&](const std::string& names, std::string_view reason) {
    if (!names.empty()) warnings.push_back(fmt::format("fields left out because {}: {}", reason, names));
  };
  const Schema shared = draft_.infos.schema();
  const Schema wanted = plan_.schema.value_or(Schema(input_fields_));
  warn(FieldNamesIf(input_fields_, [&](Field field) { return !wanted.Has(field); }),
       "the chosen schema does not have them");
  warn(FieldNamesIf(wanted.fields(), [&](Field field) { return !shared.Has(field); }),
       input_count_ == 1 ? "the input does not have them" : "not every input has them");
  if (version != 0) return;

  const Schema llvm16 = Schema::FirstFields(kLlvm16FieldCount);
  draft_.infos.KeepOnly(llvm16);
  warn(FieldNamesIf(shared.fields(), [&](Field field) { return !llvm16.Has(field); }),
       "LLVM 16 to 18 reject them in V0");
  if (const std::size_t count = draft_.infos.schema().fields().size(); count < kLlvm16FieldCount) {
    warnings.push_back(fmt::format("this V0 file has {} fields, and clang 16 to 18 crash unless it has {}{}", count,
                                   kLlvm16FieldCount, Advice(NextStep::kMergeFullSchema)));
  }
}

}  // namespace memprofd

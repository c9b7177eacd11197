#include "tests/support/every_query.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/compare/diff_functions.h"
#include "core/index/decoded_record.h"
#include "core/query/inspection.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/record_json.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

// A quarter each: unknown, in a system header, in the program's file, and ambiguous.
SymbolTable MadeUpSymbols(const Profile& profile) {
  std::vector<FunctionSymbol> functions;
  for (const Guid guid : profile.Functions().guids()) {
    const std::uint64_t kind = Bits(guid) % 4;
    if (kind == 0) continue;
    FunctionSymbol function{guid,     "f", "f()", "f", {{kind == 1 ? "/usr/include/vector" : "/src/app.cpp", 7}},
                            {{1, 18}}};
    if (kind == 3) function.definitions.push_back({"/src/other.cpp", 1});
    functions.push_back(std::move(function));
  }
  return SymbolTable(std::move(functions));
}

class QueryRunner {
 public:
  explicit QueryRunner(const Profile& profile)
      : profile_(profile),
        is_sound_(Inspect(profile).empty()),
        envelope_{"app",   profile.schema(), profile.metrics(),
                  nullptr, {.limit = 2},     [](std::uint64_t) { return "/next"; }} {}

  bool Run(std::optional<SymbolTable> symbols) {
    AskRecords();
    Try([&] {
      profile_.Contexts();
      AskQuestions({.profile = profile_});
    });
    Try([&] {
      static const Filter filter{.ignore = FunctionPattern("77$"), .hide = {FunctionPattern("[12]$")}};
      const std::array<std::string, 1> system = {"/usr/include"};
      const Names names(profile_, symbols ? std::move(*symbols) : MadeUpSymbols(profile_), system);
      envelope_.symbols = &names.symbols();
      const Question question{profile_, &names, {.cold_lifetime_s = 0, .hot_density = 1}, filter};
      AskQuestions(question);
      AskFiles(question);
    });
    return is_sound_;
  }

 private:
  template <typename Step>
  void Try(Step step) const {
    try {
      step();
    } catch (const Error& error) {
      RequirePromise(!is_sound_ || error.code() != ErrorCode::kCorrupt, "the check finds all damage");
    }
  }

  // One piece is enough of an export that a small file has made huge.
  static void StopAtFullPiece(std::string_view bytes) {
    if (bytes.size() >= kSinkBytes) Fail(ErrorCode::kCancelled, "enough");
  }

  void AskRecords() const {
    const IndexedReader& reader = profile_.reader();
    const auto ask = [&](Guid guid) {
      const std::optional<RecordRef> record = reader.FindRecord(guid);
      if (!record) return false;
      const RecordEntries entries = DecodeRecord(reader, *record, Field::kTotalSize);
      RequireJson(RecordJson(envelope_, reader, guid, entries, {.frame_table = Bits(guid) % 2 == 0}));
      return true;
    };
    Try([&] { ask(GuidOf("main")); });
    Try([&] {
      const std::span<const RecordRef> records = profile_.RecordsByGuid();
      for (const RecordRef& record : envelope_.range.Of(records)) {
        Try([&] { RequirePromise(ask(record.guid), "a listed record is found"); });
      }
      RequireJson(RecordListJson(envelope_, reader, {records.size(), {records.begin(), records.end()}}));
    });
    if (const auto& section = reader.layout().data_access) {
      Try([&] { RequireJson(DataAccessJson(envelope_, ReadDataAccess(*section))); });
    }
    Try([&] { ExportJsonLines(envelope_, profile_, {}, StopAtFullPiece); });
    Try([&] { ExportYaml(profile_, StopAtFullPiece); });
  }

  void AskTypes(const Question& question, const Totals& all) const {
    Envelope envelope = envelope_;
    envelope.types = &question.names->types();
    const RankedPlaces top = RankPlaces(question, {GroupBy::kType}, envelope.range);
    RequirePromise(top.totals == all, "types add up to the summary");
    RequireJson(TopJson(envelope, {GroupBy::kType}, top));
    for (const BlockType& type : envelope.range.Of(envelope.types->types().subspan(1))) {
      RequireJson(LayoutJson(envelope, ReportType(question, type.name)));
    }
  }

  void AskQuestions(const Question& question) const {
    const Summary summary = Summarize(question);
    RequireJson(SummaryJson(envelope_, question, {}, summary));
    RequireJson(DistributionJson(envelope_, question.thresholds, Distribute(question)));
    const bool has_names = question.names != nullptr;
    const Ranking ranking{has_names ? GroupBy::kFile : GroupBy::kLine};
    const Breakdown breakdown = BreakDown(question, ranking);
    Totals sum = breakdown.unattributed;
    for (const PlaceRow& row : breakdown.rows) sum += row.totals.self;
    RequirePromise(sum == summary.totals, "self totals add up to the summary");
    RequireJson(TopJson(envelope_, ranking, RankPlaces(question, {ranking.by, Scope::kTotal}, envelope_.range)));
    RequireJson(
        FindingsJson(envelope_, question.thresholds, FindWhatToChange(question), [](const Finding&) { return "/"; }));
    if (has_names) AskTypes(question, summary.totals);
    if (profile_.metrics().is_recorded()) {
      RequireJson(TimelineJson(envelope_, ranking.by, BuildTimeline(question, ranking.by, envelope_.range)));
    }
    Question base{profile_, question.names};
    Question current = question;
    PairFunctions(base, current);
    const Ranking by_line{GroupBy::kLine};
    RequireJson(DiffJson(envelope_, envelope_, by_line, CompareProfiles(base, current, by_line, envelope_.range)));
    AskTrend(base, current);
    const FlameOptions options{.max_nodes = 6, .invert = has_names};
    RequireJson(FlameJson(envelope_, &envelope_, BuildFlame(current, &base, options), options,
                          has_names ? FlameFormat::kRows : FlameFormat::kTree));
    AskContexts(question, {});
    const HintRows by = has_names ? HintRows::kByLine : HintRows::kBySite;
    const HintReport hints = ReportHints(question, {}, {.by = by, .range = envelope_.range});
    RequirePromise(hints.funnel.cold_size == summary.totals[Metric::kColdSize], "hints start from all cold bytes");
    RequireJson(HintsJson(envelope_, question.thresholds, {}, by, hints));
    for (const Guid guid : envelope_.range.Of(profile_.Functions().guids())) {
      RequireJson(FunctionJson(envelope_, guid, ReportFunction(question, guid, options.metric, envelope_.range)));
      AskContexts(question, InFunction{guid, 1});
    }
    if (profile_.Contexts().size() > 0) {
      Stack stack;
      StackCursor cursor(profile_.Frames());
      profile_.ReadStack(ContextIndex{}, cursor, stack);
      RequirePromise(!profile_.ContextsWithId(FullStackId(stack)).empty(), "a context is found by its id");
    }
    Try([&] { ExportFolded(question, options.metric, StopAtFullPiece); });
    Try([&] { ExportContextRows(question, {"app"}, StopAtFullPiece); });
    if (has_names) Try([&] { ExportPprof(question, "app", StopAtFullPiece); });
  }

  void AskTrend(const Question& base, const Question& current) const {
    const Ranking ranking{GroupBy::kLine};
    const Breakdown before = BreakDown(base, ranking);
    const Breakdown after = BreakDown(current, ranking);
    std::array<TrendPoint, 2> points{{{.has_places = true}, {.has_places = true}}};
    points[0].sample = std::make_shared<TrendSample>(profile_.metrics(), base.names, before, ranking.scope, nullptr);
    points[1].sample =
        std::make_shared<TrendSample>(profile_.metrics(), current.names, after, ranking.scope, points[0].sample.get());
    points[1].from_previous = std::make_shared<PlaceMap>(base, current, ranking.by, before.rows, after.rows);
    const Page<TrendRow> rows = RankTrend(points, ranking.metric, envelope_.range, {});
    RequireJson(TrendJson(envelope_, false, ranking, points, &rows));
  }

  void AskFiles(const Question& question) const {
    const Names& names = *question.names;
    RequireJson(SymbolGapsJson(envelope_, names.fit(), MeasureGaps(question, envelope_.range)));
    const FileIndex file = names.FindFile(names.files().back().path);
    RequireJson(SourceJson(envelope_, names.files()[file].path, ReportSource(question, file)));
    AskContexts(question, InFile{file, 8});
  }

  void AskContexts(const Question& question, const ContextScope& scope) const {
    const FoundContexts found = FindContexts(question, scope, Metric::kTotalSize, envelope_.range);
    RequireJson(ContextsJson(envelope_, question, found, true));
  }

  const Profile& profile_;
  const bool is_sound_;
  Envelope envelope_;
};

}  // namespace

bool RunEveryQuery(std::string_view file, std::optional<SymbolTable> symbols) {
  std::optional<Profile> profile;
  try {
    profile.emplace(file);
  } catch (const Error&) {
    return false;
  }
  return QueryRunner(*profile).Run(std::move(symbols));
}

void RequirePromise(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("broken promise: {}", promise));
}

void RequireJson(std::string_view text) { RequirePromise(nlohmann::json::accept(text), "an answer is JSON"); }

}  // namespace memprofd

#include "server/lsp/questions.h"

#include <set>

#include "core/base/error.h"
#include "core/base/vectors.h"
#include "core/source/file_checksums.h"
#include "proto-json/request/target.h"
#include "server/lsp/json_access.h"

namespace memprofd::lsp {
namespace {

constexpr std::chrono::seconds kStateTimeout{5};
// The first question waits for symbols and an index.
constexpr std::chrono::seconds kQuestionTimeout{120};
constexpr int kMaxPages = 32;
constexpr int kRowsPerPage = 10'000;
constexpr int kContextsPerHover = 5;

Json Fetch(Backend& backend, const std::string& target, std::chrono::seconds timeout, const std::stop_token& stop) {
  const Reply reply = backend.Ask(target, timeout, stop);
  Json answer = IsWithinJsonLimit(reply.body) ? Json::parse(reply.body, nullptr, false) : Json();
  if (reply.status == 200 && answer.is_object()) return answer;
  const std::string code = TextOrEmpty(Dig(answer, "code"));
  const std::string detail = TextOrEmpty(Dig(answer, "detail"));
  if (code.empty()) {
    Fail(ErrorCode::kUnavailable, "the server's answer (HTTP {}) is not memprofd's; check --server", reply.status);
  }
  if (code == "unauthorized") Fail(ErrorCode::kUnsupported, "the daemon wants its token; give it with --token-file");
  if (code == "not_found") throw Error(ErrorCode::kNotFound, detail);
  if (code == "ambiguous_name") throw Error(ErrorCode::kAmbiguous, detail);
  throw Error(code == "unavailable" || code == "profile_changed" ? ErrorCode::kUnavailable : ErrorCode::kUnsupported,
              detail);
}

void ForEachPage(Backend& backend, std::string target, std::chrono::seconds timeout, const std::stop_token& stop,
                 const std::function<void(const Json&)>& read) {
  target += fmt::format("limit={}", kRowsPerPage);
  for (int page = 0; page < kMaxPages && target.starts_with('/'); ++page) {
    const Json answer = Fetch(backend, target, timeout, stop);
    read(answer);
    target = TextOrEmpty(Dig(answer, "next"));
  }
}

std::optional<std::uint64_t> CountIn(const Json& object, const char* key) {
  const Json& value = Dig(object, key);
  return value.is_number_unsigned() ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

Figures FiguresOf(const Json& totals) {
  Figures figures{CountIn(totals, "contexts").value_or(0)};
  for (std::size_t row = 0; row < kMetrics.size(); ++row) {
    figures.values[row] = CountIn(totals, std::string(kMetrics[row].name).c_str());
  }
  return figures;
}

std::vector<Position> PositionsOf(const Json& numbers) {
  std::vector<Position> positions;
  for (std::size_t i = 1; numbers.is_array() && i < numbers.size(); i += 2) {
    if (numbers[i - 1].is_number_unsigned() && numbers[i].is_number_unsigned()) {
      positions.push_back({numbers[i - 1].get<std::uint32_t>(), numbers[i].get<std::uint32_t>()});
    }
  }
  SortDistinct(positions);
  return positions;
}

std::string NameIn(const Json& function, const char* key) {
  const std::string name = TextOrEmpty(Dig(function, key));
  return name.empty() ? TextOrEmpty(Dig(function, "guid")) : name;
}

Criterion CriterionOf(const Json& why, const char* mean, const char* threshold, std::string_view blocker) {
  const auto number = [&](const char* key) { return Dig(why, key).is_number() ? Dig(why, key).get<double>() : 0; };
  return {number(mean), number(threshold), HasText(Dig(why, "blocked_by"), blocker)};
}

ContextReport ContextOf(const Json& context) {
  const Json& why = Dig(context, "why");
  ContextReport report{.type = TextOrEmpty(Dig(context, "type")),
                       .data_type = TextOrEmpty(Dig(context, "data_type")),
                       .figures = FiguresOf(Dig(context, "info")),
                       .lifetime = CriterionOf(why, "mean_lifetime", "cold_lifetime", "lifetime"),
                       .density = CriterionOf(why, "access_density", "cold_density", "density"),
                       .is_uncounted = HasText(Dig(why, "blocked_by"), "uncounted"),
                       .verdict = TextOrEmpty(Dig(context, "hint", "verdict")),
                       .actual = TextOrEmpty(Dig(context, "hint", "actual"))};
  report.figures.values[static_cast<std::size_t>(Metric::kByteSeconds)] = CountIn(Dig(context, "held"), "estimate");
  const Json& stack = Dig(context, "call_stack");
  for (std::size_t i = CountIn(context, "first_visible").value_or(0); i < stack.size(); ++i) {
    const Json& frame = stack.at(i);
    report.stack.push_back({NameIn(frame, "short_name"), TextOrEmpty(Dig(frame, "file")),
                            CountIn(frame, "line").value_or(0), Dig(frame, "hidden") == true});
  }
  return report;
}

ProfileState StateOf(const Json& profile) {
  ProfileState state{.name = TextOrEmpty(Dig(profile, "name")),
                     .fit = TextOrEmpty(Dig(profile, "symbols", "fit")),
                     .error = TextOrEmpty(Dig(profile, "error")),
                     .is_loading = TextOrEmpty(Dig(profile, "state")) == "loading"};
  state.version = fmt::format("{} {} {} {}", state.name, TextOrEmpty(Dig(profile, "revision")),
                              TextOrEmpty(Dig(profile, "loaded")), state.fit);
  return state;
}

}  // namespace

std::string Questions::CommonParameters(const std::string& profile) const {
  return fmt::format("profile={}{}&", PercentEncode(profile), thresholds_);
}

ProfileState Questions::AskState(const std::stop_token& stop) const {
  std::optional<ProfileState> state;
  std::vector<std::string> served;
  ForEachPage(backend_, "/profiles?", kStateTimeout, stop, [&](const Json& page) {
    for (const Json& profile : Dig(page, "profiles")) {
      served.push_back(TextOrEmpty(Dig(profile, "name")));
      if (profile_.empty() ? IsTrue(Dig(profile, "default")) : TextOrEmpty(Dig(profile, "name")) == profile_) {
        state = StateOf(profile);
      }
    }
  });
  if (state) {
    state->served = std::move(served);
    return *state;
  }
  if (profile_.empty()) Fail(ErrorCode::kUnsupported, "no profile is served yet");
  Fail(ErrorCode::kUnsupported, "no profile is named '{}'; check --profile against /profiles", profile_);
}

FileReport Questions::AskFile(const ProfileState& state, const std::string& path, const std::stop_token& stop) const {
  const std::string common = CommonParameters(state.name);
  std::set<std::string> drifted;
  if (state.fit == "stale") {
    ForEachPage(backend_, "/symbols?" + common, kQuestionTimeout, stop, [&](const Json& page) {
      for (const Json& function : Dig(page, "drifted")) drifted.insert(TextOrEmpty(Dig(function, "guid")));
    });
  }
  FileReport report{.profile = state.name};
  const auto read = [&](const Json& page) {
    report.file = TextOrEmpty(Dig(page, "file"));
    report.file_md5 = ParseMd5(TextOrEmpty(Dig(page, "file_md5")));
    for (const Json& row : Dig(page, "lines")) {
      report.lines.push_back({CountIn(row, "line").value_or(0), TextOrEmpty(Dig(row, "guid")),
                              FiguresOf(Dig(row, "self")), FiguresOf(Dig(row, "total")),
                              IsTrue(Dig(row, "contexts_disagree"))});
    }
    for (const Json& row : Dig(page, "functions")) {
      const std::string guid = TextOrEmpty(Dig(row, "guid"));
      report.functions.push_back({guid, NameIn(row, "name"), NameIn(row, "short_name"),
                                  CountIn(row, "line").value_or(0), PositionsOf(Dig(row, "positions")),
                                  FiguresOf(Dig(row, "self")), FiguresOf(Dig(row, "total")),
                                  state.fit == "mismatch" || drifted.contains(guid)});
    }
  };
  try {
    ForEachPage(backend_, fmt::format("/source?{}file={}&", common, PercentEncode(path)), kQuestionTimeout, stop, read);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAmbiguous) throw;
    return {.is_ambiguous = error.code() == ErrorCode::kAmbiguous};
  }
  report.whole = FiguresOf(Dig(Fetch(backend_, "/summary?" + common, kQuestionTimeout, stop), "totals"));
  return report;
}

std::vector<LineFinding> Questions::AskFindings(const std::string& profile, const std::stop_token& stop) const {
  std::vector<LineFinding> findings;
  ForEachPage(backend_, "/findings?" + CommonParameters(profile), kQuestionTimeout, stop, [&](const Json& page) {
    for (const Json& row : Dig(page, "findings")) {
      const auto text = [&](const char* key) { return TextOrEmpty(Dig(row, key)); };
      const Json& share = Dig(row, "share");
      findings.push_back({text("kind"), text("summary"), text("advice"), NameIn(row, "short_name"), text("guid"),
                          text("file"), CountIn(row, "line").value_or(0), share.is_number() ? share.get<double>() : 0});
    }
  });
  return findings;
}

std::vector<ContextReport> Questions::AskContexts(const std::string& profile, const std::string& file, std::size_t line,
                                                  std::optional<Metric> sort, const std::stop_token& stop) const {
  std::string target = fmt::format("/contexts?{}file={}&line={}&limit={}", CommonParameters(profile),
                                   PercentEncode(file), line, kContextsPerHover);
  if (sort) target += fmt::format("&sort={}", NameOf(*sort));
  Json answer;
  try {
    answer = Fetch(backend_, target + "&hints=true", kQuestionTimeout, stop);
  } catch (const Error& error) {
    // The schema may be too poor for a verdict, or the optimised binary unreadable.
    if (error.code() == ErrorCode::kUnavailable) throw;
    answer = Fetch(backend_, target, kQuestionTimeout, stop);
  }
  std::vector<ContextReport> contexts;
  for (const Json& context : Dig(answer, "contexts")) contexts.push_back(ContextOf(context));
  return contexts;
}

}  // namespace memprofd::lsp

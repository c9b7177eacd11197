#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/sink.h"
#include "core/index/profile.h"
#include "core/query/context_view.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// A gzipped perftools.profiles.Profile with one sample for each context. The schema needs counts and sizes.
void ExportPprof(const Question& question, std::string_view profile_name, const Sink& sink);

// One line for each context, root first, as flamegraph.pl and speedscope read it.
void ExportFolded(const Question& question, Metric metric, const Sink& sink);

struct RowOrigin {
  std::string_view profile;
  std::optional<std::int64_t> modified_ns;
};

// Flat JSON lines for SQL engines, all with the same columns: one row for each context, with its visible frames, leaf
// first.
void ExportContextRows(const Question& question, const RowOrigin& origin, const Sink& sink);

// The one row of a profile that cannot be read. It adds nothing to a sum.
void ExportProblemRow(const RowOrigin& origin, std::string_view problem, const Sink& sink);

// Every record whole and as stored, one to a line, by GUID.
void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink);

// An upper estimate of its memory, without the entries of the records that it is at.
std::uint64_t JsonLinesScratchBytes(const Profile& profile);

// Every record and the data-access section, as `llvm-profdata merge` 22 reads them.
void ExportYaml(const Profile& profile, const Sink& sink);

}  // namespace memprofd

#pragma once

#include <string>

#include "core/compare/diff.h"
#include "core/query/function_report.h"
#include "proto-json/answers/answer_writer.h"

// The answers whose rows are functions, lines or files.
namespace memprofd {

std::string TopJson(const Envelope& envelope, const Ranking& ranking, const RankedPlaces& top);
// A function that only the base has gets its names from there.
std::string DiffJson(const Envelope& envelope, const Envelope& base, const Ranking& ranking, const Diff& diff);
std::string FunctionJson(const Envelope& envelope, Guid guid, const FunctionReport& report);

}  // namespace memprofd

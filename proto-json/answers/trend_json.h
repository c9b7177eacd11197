#pragma once

#include <span>
#include <string>

#include "core/compare/trend.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// `rows` is null for totals alone. The envelope has symbols, which may be empty, if any point has names.
std::string TrendJson(const Envelope& envelope, bool is_by_name, const Ranking& ranking,
                      std::span<const TrendPoint> points, const Page<TrendRow>* rows);

}  // namespace memprofd

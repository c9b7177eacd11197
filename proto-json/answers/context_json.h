#pragma once

#include <string>

#include "core/import/raw_conversion.h"
#include "core/query/context_search.h"
#include "proto-json/answers/answer_writer.h"
#include "proto-json/answers/hints_json.h"

namespace memprofd {

std::string ContextsJson(const Envelope& envelope, const Question& question, const FoundContexts& found,
                         bool frame_table, const Histograms* histograms = nullptr, const ContextHints* hints = nullptr);

}  // namespace memprofd

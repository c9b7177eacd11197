#pragma once

#include <string>
#include <string_view>

#include "core/query/source_report.h"
#include "core/source/source_text.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

std::string_view NameOf(TextFit fit);

// `text` is null unless it was asked for.
std::string SourceJson(const Envelope& envelope, std::string_view file, const SourceReport& report,
                       const SourceText* text = nullptr);

}  // namespace memprofd

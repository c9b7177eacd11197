#pragma once

#include <string>

#include "core/query/type_report.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

std::string LayoutJson(const Envelope& envelope, const TypeReport& report);

// The members' names, with commas between them.
std::string MemberOrderOf(const Packing& packing);

}  // namespace memprofd

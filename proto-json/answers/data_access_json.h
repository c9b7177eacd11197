#pragma once

#include <string>

#include "core/format/data_access.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// The three lists as stored, paged together.
std::string DataAccessJson(const Envelope& envelope, const DataAccess& data);

}  // namespace memprofd

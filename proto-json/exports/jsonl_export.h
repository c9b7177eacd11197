#pragma once

#include "core/base/sink.h"
#include "core/index/profile.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// Every record whole and as stored, one to a line, by GUID.
void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink);

}  // namespace memprofd

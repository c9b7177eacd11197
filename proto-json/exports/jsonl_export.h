#pragma once

#include "core/base/sink.h"
#include "core/index/profile.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// Every record whole and as stored, one to a line, by GUID.
void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink);

// An upper estimate of its memory, without the entries of the records that it is at.
std::uint64_t JsonLinesScratchBytes(const Profile& profile);

}  // namespace memprofd

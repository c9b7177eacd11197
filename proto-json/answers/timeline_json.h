#pragma once

#include <optional>
#include <string>

#include "core/query/timeline.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// A sentence if the resident size is far above the heap, and otherwise empty.
std::string ResidentSizeNote(const Timeline& timeline);

std::string TimelineJson(const Envelope& envelope, std::optional<GroupBy> by, const Timeline& timeline);

}  // namespace memprofd

#pragma once

#include <span>
#include <string>

#include "core/query/flame.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

enum class FlameFormat { kTree, kRows };

// `base` is null unless two profiles are compared.
std::string FlameJson(const Envelope& envelope, const Envelope* base, std::span<const FlameNode> nodes,
                      const FlameOptions& options, FlameFormat format);

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string_view>

#include "core/base/error.h"

namespace memprofd {

// How slow work reports where it is, and learns that it should end.
struct Progress {
  std::function<void(std::string_view step, std::uint64_t done, std::uint64_t total)> report;
  std::stop_token stop;

  // Throws kCancelled once a stop is requested.
  void Advance(std::string_view step, std::uint64_t done, std::uint64_t total) const {
    ThrowIfStopped(stop);
    if (report) report(step, done, total);
  }
};

}  // namespace memprofd

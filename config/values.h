#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/model/metric.h"

// The values of settings, as people type them. Each parser throws kBadRequest with what it accepts.
namespace memprofd::config {

// K, M, G and T, alone or as KiB and so on, are powers of 1024; KB and so on are powers of 1000.
std::uint64_t ParseSize(std::string_view text);
// A whole number, or for bytes also a size. Byte-seconds are a size that may end in ·s or *s.
std::uint64_t ParseAmount(std::string_view text, Unit unit);
// A number with ms, s, m or h; seconds without a unit. From 1 ms to a day.
std::chrono::milliseconds ParseDuration(std::string_view text);
// The same forms, in seconds, from 0 up.
double ParseSeconds(std::string_view text);
std::uint32_t ParseCount(std::string_view text, std::uint32_t min, std::uint32_t max);
// Finite and not negative.
double ParseNumber(std::string_view text);
bool ParseSwitch(std::string_view text);
// The position of the text among the choices, in any case.
std::size_t ParseChoice(std::string_view text, std::span<const std::string_view> choices);
// In any case, and with '-' for '_'.
Metric ParseMetric(std::string_view text);

struct Assignment {
  std::string name;  // Empty without one.
  std::string path;
};

// [NAME=]PATH. A file that really has '=' in its name, looked for from `directory`, is a path.
Assignment SplitAssignment(const std::string& argument, const std::filesystem::path& directory = {});

}  // namespace memprofd::config

#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/model/metric.h"

// The pieces of a table for people, made from the members of a JSON answer.
namespace memprofd {

using TableRow = std::vector<std::string>;

// The metric that a member such as `sort` names.
const MetricTraits& MetricNamed(const nlohmann::json& name);

// A figure that is null is "-".
std::string Cell(const nlohmann::json& figure, Unit unit);
std::string ChangeCell(const nlohmann::json& figure, Unit unit);
std::string ShareCell(const nlohmann::json& part, const nlohmann::json& whole);
// The function, line or file of a row.
std::string PlaceCell(const nlohmann::json& row);
// What follows it in a comparison, if anything.
std::string MatchNote(const nlohmann::json& row);

// Figures align right; the last column is text. All rows have the same length.
std::string Aligned(const std::vector<TableRow>& rows);

}  // namespace memprofd

#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

// Reads the members of one function or type of a symbols file. One that is absent gets its default.
class SymbolsEntryReader {
 public:
  SymbolsEntryReader(std::string_view kind, std::size_t index) : kind_(kind), index_(index) {}

  [[noreturn]] void Refuse(std::string_view key, std::string_view expected) const {
    Fail(ErrorCode::kCorrupt,
         "the symbols file is damaged: \"{}\" of {} {} should be {}; write it again with `memprofd symbols`", key,
         kind_, index_, expected);
  }

  std::string Text(const nlohmann::json& object, const char* key) const {
    const auto found = object.find(key);
    if (found == object.end()) return {};
    if (!found->is_string()) Refuse(key, "a string");
    return found->get<std::string>();
  }

  const nlohmann::json& List(const nlohmann::json& object, const char* key) const {
    static const nlohmann::json empty = nlohmann::json::array();
    const auto found = object.find(key);
    if (found == object.end()) return empty;
    if (!found->is_array()) Refuse(key, "a list");
    return *found;
  }

  std::uint32_t Number(const nlohmann::json& value, const char* key) const {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > UINT32_MAX) Refuse(key, "from 0 to 4294967295");
    return value.get<std::uint32_t>();
  }

  std::uint32_t NumberIn(const nlohmann::json& object, const char* key) const {
    return object.contains(key) ? Number(object[key], key) : 0;
  }

  std::vector<Position> Positions(const nlohmann::json& object) const {
    const nlohmann::json& numbers = List(object, "positions");
    if (numbers.size() % 2 != 0) Refuse("positions", "an even count of numbers");
    std::vector<Position> positions;
    for (std::size_t i = 0; i < numbers.size(); i += 2) {
      positions.push_back({Number(numbers[i], "positions"), Number(numbers[i + 1], "positions")});
    }
    return positions;
  }

  static bool Flag(const nlohmann::json& object, const char* key) {
    return object.contains(key) && object[key] == true;
  }

  // The index of the member's word. One that a later release adds counts as the first.
  template <typename Enum>
  Enum Choice(const nlohmann::json& object, const char* key, std::span<const std::string_view> words) const {
    return static_cast<Enum>((std::ranges::find(words, Text(object, key)) - words.begin()) % words.size());
  }

 private:
  std::string_view kind_;
  std::size_t index_;
};

}  // namespace memprofd

#pragma once

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// Reading JSON from outside. Nothing here copies a container, as copying recurses as deep as the sender likes.
namespace memprofd::lsp {

using Json = nlohmann::json;

// A parsed value takes about 100 bytes, however short its text is. An edit is 10 values.
inline constexpr std::size_t kMaxJsonValues = 2'000'000;

// Whether the text is cheap enough to parse. Line breaks count as values: the parser's error would spell each one out.
inline bool IsWithinJsonLimit(std::string_view text) {
  std::size_t values = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size() && values <= kMaxJsonValues; ++i) {
    const char c = text[i];
    if (c == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{' || c == ',' || c == '\n' || c == '\r' || c == '\t') {
      ++values;
    }
  }
  return values <= kMaxJsonValues;
}

// The member at this path of keys, or null.
template <typename... Keys>
const Json& Dig(const Json& object, const char* key, Keys... deeper) {
  static const Json null;
  const auto found = object.find(key);
  if (found == object.end()) return null;
  if constexpr (sizeof...(deeper) == 0) {
    return *found;
  } else {
    return Dig(*found, deeper...);
  }
}

inline std::string TextOrEmpty(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

inline bool IsTrue(const Json& value) { return value.is_boolean() && value.get<bool>(); }

inline bool HasText(const Json& list, std::string_view text) {
  return std::any_of(list.begin(), list.end(), [&](const Json& item) { return TextOrEmpty(item) == text; });
}

}  // namespace memprofd::lsp

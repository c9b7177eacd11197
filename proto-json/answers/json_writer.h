#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/frame.h"

namespace memprofd {

// Writes compact JSON straight into a buffer, with the commas. That is much cheaper than building a
// document, which matters for stacks and rows. Balancing the brackets is up to the caller.
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }

  // Keys are the program's own words and are not escaped.
  JsonWriter& Key(std::string_view key) {
    char* out = Reserve(key.size() + 4);
    *out++ = '"';
    out = std::copy(key.begin(), key.end(), out);
    *out++ = '"';
    *out++ = ':';
    return Commit(out, false);
  }

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& Value(std::string_view text);
  JsonWriter& Value(const char* text) { return Value(std::string_view(text)); }
  JsonWriter& Value(Guid guid) { return HexString(Bits(guid)); }
  JsonWriter& Value(ContextId id) { return HexString(Bits(id)); }
  // The shortest text that reads back as the same number; null when it is not finite.
  JsonWriter& Value(double number);
  JsonWriter& Value(float number);
  JsonWriter& Value(std::nullopt_t) { return Raw("null"); }

  // Two numbers, not a list of its own.
  JsonWriter& Value(Position position) { return Value(position.line_offset).Value(position.column); }

  template <std::integral T>
  JsonWriter& Value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return number ? Raw("true") : Raw("false");
    } else if constexpr (std::is_signed_v<T>) {
      return Signed(number);
    } else {
      return Unsigned(number);
    }
  }

  template <typename T>
  JsonWriter& Value(const std::optional<T>& value) {
    return value ? Value(*value) : Value(std::nullopt);
  }

  template <typename T>
  JsonWriter& Member(std::string_view key, const T& value) {
    return Key(key).Value(value);
  }
  // Null when the value is not `known`.
  template <typename T>
  JsonWriter& MemberIf(bool known, std::string_view key, const T& value) {
    return known ? Member(key, value) : Member(key, std::nullopt);
  }
  // Null when the text is empty.
  JsonWriter& Text(std::string_view key, std::string_view text) { return MemberIf(!text.empty(), key, text); }

  // One value for each item.
  template <typename Items, typename Project = std::identity>
  JsonWriter& ArrayMember(std::string_view key, const Items& items, Project project = {}) {
    Key(key).BeginArray();
    for (const auto& item : items) Value(project(item));
    return EndArray();
  }
  // One object for each row, with the members that `write(row)` gives it.
  template <typename Rows, typename Write>
  JsonWriter& ListMember(std::string_view key, const Rows& rows, Write write) {
    Key(key).BeginArray();
    for (const auto& row : rows) {
      BeginObject();
      write(row);
      EndObject();
    }
    return EndArray();
  }

  // One value, or several with their commas, that are JSON already.
  JsonWriter& Raw(std::string_view json) {
    return json.empty() ? *this : Commit(std::copy(json.begin(), json.end(), Reserve(json.size())), true);
  }

  // Ends a document, so that the next value starts another.
  JsonWriter& EndLine() {
    buffer_.push_back('\n');
    needs_comma_ = false;
    return *this;
  }

  // Goes on with a document that another writer has brought to just after a value, or to where none precedes.
  void Resume(bool is_after_value) { needs_comma_ = is_after_value; }

  std::string_view view() const { return {buffer_.data(), buffer_.size()}; }
  const char* data() const { return buffer_.data(); }
  std::size_t size() const { return buffer_.size(); }
  // Forgets the bytes but not the place in the document, for streaming.
  void clear() { buffer_.clear(); }
  // The finished document, with a line end for terminals.
  std::string Finish() { return std::string(EndLine().view()); }

 private:
  // Room for a comma, which it writes if one is due, and `bytes` more.
  char* Reserve(std::size_t bytes) {
    buffer_.reserve(buffer_.size() + bytes + 1);
    char* out = buffer_.end();
    *out = ',';
    return needs_comma_ ? out + 1 : out;
  }
  JsonWriter& Commit(const char* end, bool needs_comma) {
    buffer_.resize(static_cast<std::size_t>(end - buffer_.data()));
    needs_comma_ = needs_comma;
    return *this;
  }
  JsonWriter& Open(char bracket) {
    char* out = Reserve(1);
    *out = bracket;
    return Commit(out + 1, false);
  }
  JsonWriter& Close(char bracket) {
    buffer_.push_back(bracket);
    needs_comma_ = true;
    return *this;
  }
  JsonWriter& Signed(std::int64_t number);
  JsonWriter& Unsigned(std::uint64_t number);
  JsonWriter& HexString(std::uint64_t bits);

  fmt::memory_buffer buffer_;
  bool needs_comma_ = false;
};

}  // namespace memprofd

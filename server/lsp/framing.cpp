#include "server/lsp/framing.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

namespace memprofd::lsp {

void MessageReader::Append(std::string_view bytes) {
  buffer_.erase(0, std::exchange(position_, 0));
  buffer_ += bytes;
}

std::optional<Incoming> MessageReader::Next() {
  const std::size_t skipped = std::min<std::uint64_t>(bytes_to_skip_, unread().size());
  position_ += skipped;
  bytes_to_skip_ -= skipped;
  if (!body_bytes_) {
    if (std::optional<Incoming> refused = ReadHeader()) return refused;
  }
  if (!body_bytes_ || unread().size() < *body_bytes_) return std::nullopt;
  Incoming message{.body = std::string(unread().substr(0, *body_bytes_))};
  position_ += *std::exchange(body_bytes_, std::nullopt);
  return message;
}

std::optional<Incoming> MessageReader::ReadHeader() {
  static const RE2 up_to_blank_line(R"((?s)\s*(\S.*?\n)\r?\n)", RE2::Latin1);
  // The rest of a body that was longer than it claimed comes right before the name.
  static const RE2 length_field(R"((?is).*content-length:[ \t]*(\d+)[ \t]*\r?\n)", RE2::Latin1);

  re2::StringPiece rest(unread().data(), unread().size());
  re2::StringPiece header;
  if (!RE2::Consume(&rest, up_to_blank_line, &header)) {
    if (rest.size() <= kMaxHeaderBytes) return std::nullopt;
    position_ = buffer_.size() - kMaxHeaderBytes;
    if (std::exchange(is_in_long_header_, true)) return std::nullopt;
    return Incoming{.problem = fmt::format("a header is longer than {} bytes", kMaxHeaderBytes)};
  }
  position_ = buffer_.size() - rest.size();
  is_in_long_header_ = false;
  std::uint64_t length = 0;
  if (!RE2::PartialMatch(header, length_field, &length)) {
    return Incoming{.problem = "a message needs a Content-Length header with its size in bytes"};
  }
  if (length > kMaxMessageBytes) {
    bytes_to_skip_ = length;
    return Incoming{.problem = fmt::format("a message of {} bytes is past the limit of {}", length, kMaxMessageBytes)};
  }
  body_bytes_ = length;
  return std::nullopt;
}

std::string WithHeader(std::string_view body) { return fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body); }

}  // namespace memprofd::lsp

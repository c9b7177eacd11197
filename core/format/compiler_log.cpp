#include "core/format/compiler_log.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string>

#include "core/base/error.h"

namespace memprofd {
namespace {

using VisitMessage = std::function<void(const CompilerMessage&)>;

constexpr std::string_view kMessageStart = "MemProf ";
constexpr std::size_t kMaxLogLineBytes = 1 << 20;  // A longer line is read in pieces.
// The lengths at which a bare number is tried as a context id. Only one id in 18,000 is shorter.
constexpr std::size_t kMinIdDigits = 16;
constexpr std::size_t kMaxIdDigits = 20;

bool IsDecimalDigit(char letter) { return letter >= '0' && letter <= '9'; }

// A parser whose steps each consume the start of the text, or return false.
class MessageParser {
 public:
  explicit MessageParser(std::string_view text) : text_(text) {}

  std::string_view rest() const { return text_; }

  bool Take(std::string_view words) {
    if (!text_.starts_with(words)) return false;
    text_.remove_prefix(words.size());
    return true;
  }
  bool TakeWord(std::string_view& word) {
    constexpr std::size_t kMaxWordBytes = 20;
    word = text_.substr(0, std::min(text_.substr(0, kMaxWordBytes).find_first_of(" :"), kMaxWordBytes));
    return !word.empty() && Take(word);
  }
  bool TakeNumber(std::uint64_t& number) {
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), number);
    return error == std::errc() && Take(text_.substr(0, end - text_.data()));
  }

 private:
  std::string_view text_;
};

// The text follows kMessageStart. Returns what follows the message, or all of it if there is none.
std::string_view VisitWhole(std::string_view text, const VisitMessage& visit) {
  using Kind = CompilerMessage::Kind;
  std::string_view word;
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  if (MessageParser in(text); in.TakeWord(word) && in.Take(" context with id ") && in.TakeNumber(id) &&
                              in.Take(" has total profiled size ") && in.TakeNumber(size) && in.Take(" is matched")) {
    visit({Kind::kMatch, ContextId{id}, word == "cold", size});
    return in.rest();
  }
  if (MessageParser in(text); in.Take("hinting: Total size for full allocation context hash ") && in.TakeNumber(id) &&
                              in.Take(" and ") && in.TakeWord(word) && in.Take(" alloc type ") && in.TakeWord(word) &&
                              in.Take(": ")) {
    visit({Kind::kCompileVerdict, ContextId{id}, word == "cold"});
    return in.rest();
  }
  if (MessageParser in(text); in.Take("hinting: Total size for ") && in.TakeWord(word) &&
                              in.Take(" non-cold full allocation context hash ") && in.TakeNumber(id) &&
                              (in.Take(": ") || in.Take(" for "))) {
    visit({Kind::kCompileVerdict, ContextId{id}});
    return in.rest();
  }
  if (MessageParser in(text); in.Take("hinting: ") && in.TakeWord(word) && in.Take(" full allocation context ") &&
                              in.TakeNumber(id) && in.Take(" with total size ") && in.TakeNumber(size) &&
                              in.Take(" is ") && in.TakeWord(word) && in.Take(" after cloning")) {
    visit({Kind::kLinkVerdict, ContextId{id}, word == "Cold" || in.Take(" marked Cold")});
    return in.rest();
  }
  // Skips this number, a frame's hash, which would pass for the id of a context with that frame alone.
  if (MessageParser in(text); in.Take("callsite match for inline call stack ") && in.TakeNumber(id)) return in.rest();
  return text;
}

// Without a terminal's control sequences.
std::string PlainTextOf(std::string_view line) {
  enum { kText, kAfterEscape, kInSequence } state = kText;
  std::string plain;
  for (const char letter : line) {
    if (letter == '\x1b') {
      state = kAfterEscape;
    } else if (state == kAfterEscape) {
      state = letter == '[' ? kInSequence : kText;
    } else if (state == kInSequence) {
      if (letter >= '@') state = kText;
    } else {
      plain += letter;
    }
  }
  return plain;
}

// Finds ids in torn messages. A number is never split, but other jobs' numbers may adjoin it, so every substring of
// digits with the length of an id is tried.
void VisitFragments(std::string_view line, const VisitMessage& visit) {
  std::size_t digits = 0;
  for (std::size_t end = 1; end <= line.size(); ++end) {
    digits = IsDecimalDigit(line[end - 1]) ? digits + 1 : 0;
    for (std::size_t length = kMinIdDigits; length <= std::min(digits, kMaxIdDigits); ++length) {
      if (std::uint64_t id = 0; MessageParser(line.substr(end - length, length)).TakeNumber(id))
        visit({.id = ContextId{id}});
    }
  }
}

void ReadLogLine(std::string_view line, const VisitMessage& visit) {
  for (std::size_t start = 0; (start = line.find(kMessageStart)) != std::string_view::npos;) {
    VisitFragments(line.substr(0, start), visit);
    line = VisitWhole(line.substr(start + kMessageStart.size()), visit);
  }
  VisitFragments(line, visit);
}

// PowerShell's `>` writes UTF-16, little-endian and after a byte-order mark.
std::string FromUtf16(std::string_view log) {
  std::u16string units(log.size() / 2, 0);
  std::memcpy(units.data(), log.data(), units.size() * 2);
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    Fail(ErrorCode::kCorrupt, "it starts as UTF-16 does, but is not valid UTF-16; save it as UTF-8");
  }
}

}  // namespace

void ReadCompilerLog(std::string_view log, const VisitMessage& visit, const std::stop_token& stop) {
  if (log.starts_with("\xfe\xff")) Fail(ErrorCode::kUnsupported, "it is big-endian UTF-16; save it as UTF-8");
  const std::string converted = log.starts_with("\xff\xfe") ? FromUtf16(log) : "";
  if (!converted.empty()) log = converted;
  while (!log.empty()) {
    ThrowIfStopped(stop);
    std::string_view line = log.substr(0, kMaxLogLineBytes);
    line = line.substr(0, line.find('\n'));
    log.remove_prefix(std::max<std::size_t>(line.size(), 1));
    line.find('\x1b') == std::string_view::npos ? ReadLogLine(line, visit) : ReadLogLine(PlainTextOf(line), visit);
  }
}

}  // namespace memprofd

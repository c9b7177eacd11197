#include "core/source/code_text.h"

#include <algorithm>
#include <cctype>

#include "core/base/text.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxRawDelimiterBytes = 16;
constexpr int kMaxBracedInitializers = 256;

std::size_t PastNext(std::string_view text, std::size_t from, std::string_view closer) {
  const std::size_t found = text.find(closer, from);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

std::string_view WordBefore(std::string_view text, std::size_t end) {
  std::size_t start = end;
  while (start > 0 && IsWordByte(text[start - 1])) --start;
  return text.substr(start, end - start);
}

// As in 1'000, but not in u8'x' or case'x'.
bool TakesDigitSeparator(std::string_view word) {
  return !word.empty() && std::isxdigit(static_cast<unsigned char>(word.back())) != 0 && word != "u8" && word != "case";
}

bool IsRawPrefix(std::string_view word) {
  return word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
}

// Where the comment or literal that starts at `at` ends, or `at` if none does.
std::size_t EndOfCommentOrLiteral(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//")) return std::min(text.find_first_of("\r\n", at), text.size());
  if (rest.starts_with("/*")) return PastNext(text, at + 2, "*/");
  if (rest[0] != '"' && rest[0] != '\'') return at;
  const std::string_view before = WordBefore(text, at);
  if (rest[0] == '\'' && TakesDigitSeparator(before)) return at;
  if (const std::size_t open = rest.substr(0, kMaxRawDelimiterBytes + 2).find('(');
      rest[0] == '"' && IsRawPrefix(before) && open != std::string_view::npos) {
    return PastNext(text, at + open, std::string(")").append(rest.substr(1, open - 1)).append("\""));
  }
  std::size_t end = at + 1;
  while (end < text.size() && text[end] != rest[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::string WithoutCommentsAndLiterals(std::string_view source) {
  std::string code(source);
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t end = std::max(EndOfCommentOrLiteral(source, at), at + 1);
    if (source[at] != '/' || end == at + 1) ++at;  // A literal keeps its first quote.
    for (; at < end; ++at) {
      if (code[at] != '\n' && code[at] != '\r') code[at] = ' ';
    }
  }
  return code;
}

bool IsForeignDirective(std::string_view line) {
  line = Trimmed(line);
  if (!line.starts_with('#')) return false;
  line = Trimmed(line.substr(1));
  return line.starts_with("include") || line.starts_with("line");
}

}  // namespace

bool IsWordByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
}

CodeText::CodeText(std::string_view source) : code_(WithoutCommentsAndLiterals(source)), line_starts_{0} {
  std::vector<std::size_t> unclosed;
  for (std::size_t at = 0; at < code_.size(); ++at) {
    const char c = code_[at];
    if (c == '\n' || (c == '\r' && code_[at + 1] != '\n')) line_starts_.push_back(at + 1);
    if (c == '{') unclosed.push_back(marks_.size());
    if (c == '{' || c == ';') marks_.push_back({at, c == ';' ? at : code_.size()});
    if (c == '}' && !unclosed.empty()) {
      marks_[unclosed.back()].end = at;
      unclosed.pop_back();
    }
  }
  for (std::uint32_t line = 1; line <= line_count(); ++line) {
    if (IsForeignDirective(Line(line))) foreign_lines_.push_back(line);
  }
}

std::string_view CodeText::Line(std::int64_t line) const {
  if (line < 1 || line > line_count()) return {};
  const std::size_t end = line == line_count() ? code_.size() : line_starts_[line];
  return std::string_view(code_).substr(0, end).substr(line_starts_[line - 1]);
}

bool CodeText::StartsToken(std::int64_t line, std::uint32_t column) const {
  const std::string_view text = Line(line);
  if (column == 0 || column > text.size() || std::isspace(static_cast<unsigned char>(text[column - 1])) != 0) {
    return false;
  }
  return column == 1 || !IsWordByte(text[column - 2]) || !IsWordByte(text[column - 1]);
}

CodeText::Statement CodeText::StatementAt(std::uint32_t line) const {
  Statement statement{line};
  std::size_t from = line_starts_[line - 1];
  // Braces before the body, in default arguments and member initializers, have one of `,){` after them.
  for (int skipped = 0; skipped < kMaxBracedInitializers; ++skipped) {
    const auto mark = std::ranges::lower_bound(marks_, from, {}, &Mark::start);
    if (mark == marks_.end()) break;
    statement.last_line = LineOf(mark->end);
    if (mark->start == mark->end) break;
    statement.has_body = true;
    from = code_.find_first_not_of(" \t\r\n", mark->end + 1);
    if (from == std::string::npos || std::string_view(",){").find(code_[from]) == std::string_view::npos) break;
  }
  return statement;
}

bool CodeText::HasForeignCode(std::uint32_t first_line, std::uint32_t last_line) const {
  const auto found = std::ranges::lower_bound(foreign_lines_, first_line);
  return found != foreign_lines_.end() && *found <= last_line;
}

std::uint32_t CodeText::LineOf(std::size_t offset) const {
  return static_cast<std::uint32_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

}  // namespace memprofd

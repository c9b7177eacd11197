#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memprofd {

// C or C++ source without its comments and the insides of its literals. It is not preprocessed, so what it says of
// braces is a good guess. Lines and columns count from 1, in bytes, as DWARF's do.
class CodeText {
 public:
  struct Statement {
    std::uint32_t last_line = 0;
    bool has_body = false;
  };

  explicit CodeText(std::string_view source);

  std::uint32_t line_count() const { return static_cast<std::uint32_t>(line_starts_.size()); }
  // Empty if there is no such line.
  std::string_view Line(std::int64_t line) const;
  bool StartsToken(std::int64_t line, std::uint32_t column) const;
  // The definition or declaration that starts on a line of the text.
  Statement StatementAt(std::uint32_t line) const;
  // Whether one of these lines brings in or renumbers code, which then has the line numbers of another file.
  bool HasForeignCode(std::uint32_t first_line, std::uint32_t last_line) const;

 private:
  // A semicolon, or a pair of braces.
  struct Mark {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  std::uint32_t LineOf(std::size_t offset) const;

  std::string code_;
  std::vector<std::size_t> line_starts_;
  std::vector<Mark> marks_;
  std::vector<std::uint32_t> foreign_lines_;
};

bool IsWordByte(char c);

// Calls `visit(word)` for each identifier, keyword and number.
template <typename Visit>
void ForEachWord(std::string_view text, Visit visit) {
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && IsWordByte(text[end])) ++end;
    if (end != start) visit(text.substr(start, end - start));
  }
}

}  // namespace memprofd

#include "core/base/text.h"

#include <array>
#include <numeric>

namespace memprofd {

std::size_t EditDistance(std::string_view typed, std::string_view word, std::size_t limit) {
  if (typed.size() > word.size() + limit || word.size() > std::min(typed.size() + limit, kMaxComparedChars)) {
    return limit + 1;
  }
  // The last three rows of the table of distances between prefixes.
  std::array<std::array<std::size_t, kMaxComparedChars + 1>, 3> rows;
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= typed.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i - 1) % 3];
    std::size_t least = row[0] = i;
    for (std::size_t j = 1; j <= word.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (typed[i - 1] == word[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == word[j - 2] && typed[i - 2] == word[j - 1]) {
        row[j] = std::min(row[j], rows[(i - 2) % 3][j - 2] + 1);
      }
      least = std::min(least, row[j]);
    }
    if (least > limit) return limit + 1;
  }
  return rows[typed.size() % 3][word.size()];
}

}  // namespace memprofd

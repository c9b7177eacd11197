#include "core/query/filter.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/base/error.h"

namespace memprofd {

FunctionPattern::FunctionPattern(std::string_view expression) {
  if (expression.empty()) return;
  if (expression.size() > kMaxBytes) Fail(ErrorCode::kBadRequest, "it is longer than {} bytes", kMaxBytes);
  compiled_ = std::make_shared<const RE2>(std::string(expression), RE2::Quiet);
  if (!compiled_->ok()) {
    Fail(ErrorCode::kBadRequest, "it is not an RE2 regular expression ({}); put \\Q and \\E around plain text",
         compiled_->error());
  }
}

bool FunctionPattern::Matches(Guid guid, const FunctionSymbol* symbol) const {
  if (!is_set()) return false;
  const auto is_in = [&](const std::string& text) { return !text.empty() && RE2::PartialMatch(text, *compiled_); };
  if (is_in(Hex(guid))) return true;
  return symbol != nullptr && (is_in(symbol->name) || is_in(symbol->short_name) ||
                               std::ranges::any_of(symbol->definitions, is_in, &Definition::file));
}

}  // namespace memprofd

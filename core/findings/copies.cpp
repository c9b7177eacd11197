#include "core/findings/copies.h"

#include <algorithm>

namespace memprofd {

std::string_view CopiedTypeOf(const FunctionSymbol* symbol) {
  constexpr std::string_view kEnd = " const&)";
  if (symbol == nullptr || !symbol->name.ends_with(kEnd)) return {};
  // It reads TYPE::MEMBER(TYPE const&), and the type may have parentheses of its own.
  const std::string_view name = std::string_view(symbol->name).substr(0, symbol->name.size() - kEnd.size());
  const std::size_t open = name.find('(', name.size() / 2);
  if (open == std::string_view::npos) return {};
  const std::string_view type = name.substr(open + 1);
  if (type.size() + 2 >= open || !name.starts_with(type) || name.substr(type.size(), 2) != "::") return {};
  const std::string_view member = name.substr(type.size() + 2, open - type.size() - 2);
  const std::string_view short_name = symbol->short_name;
  const std::string_view short_type = short_name.substr(0, short_name.rfind("::"));
  const bool is_constructor = short_type == member || short_type.ends_with("::" + std::string(member));
  return member == "operator=" || is_constructor ? short_type : std::string_view();
}

std::vector<Guid> FindImplicitCopies(const Question& question) {
  if (question.names == nullptr) return {};
  const FunctionTable& functions = question.profile.Functions(question.stop);
  const std::span<const Frame> frames = question.profile.Frames().frames();
  std::vector<bool> has_later_line(functions.size());
  for (FrameIndex frame{}; frame < frames.size(); ++frame) {
    if (frames[frame].line_offset != 0) has_later_line[functions.Of(frame)] = true;
  }
  std::vector<Guid> copies;
  for (FunctionIndex function{}; function < functions.size(); ++function) {
    // Those of the system are hidden or shown with its other frames.
    if (has_later_line[function] || question.names->files()[question.names->FileOf(function)].is_system) continue;
    const FunctionSymbol* const symbol = question.SymbolOf(function);
    if (!CopiedTypeOf(symbol).empty() && symbol->line()) copies.push_back(symbol->guid);
  }
  std::ranges::sort(copies);
  return copies;
}

std::vector<std::string> ExpressionsFor(std::span<const Guid> functions) {
  constexpr std::size_t kMaxInOne = FunctionPattern::kMaxBytes / 20;
  std::vector<std::string> expressions;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    (i % kMaxInOne == 0 ? expressions.emplace_back() : expressions.back() += '|') += Hex(functions[i]);
  }
  return expressions;
}

Question Hiding(Question question, std::span<const Guid> functions) {
  for (const std::string& expression : ExpressionsFor(functions)) question.filter.hide.emplace_back(expression);
  return question;
}

}  // namespace memprofd

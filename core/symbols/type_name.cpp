#include "core/symbols/type_name.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/base/text.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxTypeNameBytes = 16 << 10;

constexpr auto kDefaultArguments =
    std::to_array<std::string_view>({"std::allocator<", "std::char_traits<", "std::default_delete<", "std::equal_to<",
                                     "std::hash<", "std::less<", "(__gnu_cxx::_Lock_policy)", "__gnu_cxx::_S_"});

struct TemplateName {
  std::string_view name;
  std::vector<std::string_view> arguments;
};

// Of a simple name that ends in its template's arguments. Any other has none.
TemplateName SplitTemplate(std::string_view text) {
  const std::size_t open = text.find('<');
  if (open == std::string_view::npos || !text.ends_with('>')) return {text};
  TemplateName parts{text.substr(0, open)};
  int depth = 0;
  for (std::size_t at = open, start = open + 1; at < text.size(); ++at) {
    depth += text[at] == '<' || text[at] == '(' ? 1 : text[at] == '>' || text[at] == ')' ? -1 : 0;
    if (depth == 0 && at + 1 < text.size()) return {text};
    if (depth > 1 || (depth == 1 && text[at] != ',')) continue;
    parts.arguments.push_back(Trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  return parts;
}

// The text is copied, and each argument is looked at when it ends, with those inside it already done.
std::string WithoutDefaultArguments(std::string_view text) {
  std::string kept;
  std::vector<std::size_t>
      starts;  // Of the open lists' last arguments in `kept`, from their commas. 0 for a first one.
  for (const char letter : text) {
    if ((letter == ',' || letter == '>') && !starts.empty() && starts.back() != 0) {
      const std::string_view argument = Trimmed(std::string_view(kept).substr(starts.back() + 1));
      const auto is_it = [&](std::string_view start) { return argument.starts_with(start); };
      if (std::ranges::any_of(kDefaultArguments, is_it)) kept.resize(starts.back());
    }
    if (letter == '<' || letter == '(') starts.push_back(0);
    if (letter == ',' && !starts.empty()) starts.back() = kept.size();
    if ((letter == '>' || letter == ')') && !starts.empty()) starts.pop_back();
    kept += letter;
  }
  return kept;
}

std::string_view WithoutConst(std::string_view type) {
  if (type.ends_with(" const") || type.ends_with("*const")) return Trimmed(type.substr(0, type.size() - 5));
  return type.substr(type.starts_with("const ") && !type.ends_with('*') ? 6 : 0);
}

// A set and a map share their nodes, and so do the multi- forms.
std::string NodeName(std::string_view set, std::string_view map, std::string_view value) {
  const auto [name, arguments] = SplitTemplate(value);
  const bool is_pair = arguments.size() == 2 && (name.ends_with("_value_type") ||
                                                 (name == "std::pair" && WithoutConst(arguments[0]) != arguments[0]));
  if (!is_pair) return fmt::format("std::{}<{}> node", set, value);
  return fmt::format("std::{}<{}, {}> node", map, WithoutConst(arguments[0]), arguments[1]);
}

}  // namespace

std::string SimpleTypeName(std::string_view name) {
  struct Rewrite {
    RE2 from;
    const char* to;
  };
  static const std::array<Rewrite, 7> spellings = {{
      {R"(\(anonymous namespace\)::|\b(?:__cxx11|__1)::|\[abi:\w+\])", ""},
      {R"( +([>*&]))", R"(\1)"},
      {R"(\b(long long|long|short) unsigned int\b)", R"(unsigned \1)"},
      {R"(\b(long|short) int\b)", R"(\1)"},
      {R"((^|<|, )([\w:]+(?: \w+)?) const\b)", R"(\1const \2)"},
      {R"(\bstd::basic_(string|string_view)<char>)", R"(std::\1)"},
      {R"(\bstd::basic_(string|string_view)<wchar_t>)", R"(std::w\1)"},
  }};
  std::string simple = WithStrayBytesEscaped(name.substr(0, kMaxTypeNameBytes));
  if (simple.find_first_of(" :") == std::string::npos) return simple;
  RE2::GlobalReplace(&simple, spellings[0].from, spellings[0].to);
  simple = WithoutDefaultArguments(simple);
  for (const Rewrite& spelling : std::span(spellings).subspan(1))
    RE2::GlobalReplace(&simple, spelling.from, spelling.to);
  return simple;
}

void NameType(DataType& type, std::string_view qualified_name) {
  type.name = SimpleTypeName(qualified_name);
  if (!type.name.starts_with("std::_")) return;
  const auto [name, arguments] = SplitTemplate(type.name);
  const std::string_view value = arguments.empty() ? "" : arguments[0];
  const std::string_view pointee = value.substr(0, value.size() - (value.ends_with('*') ? 1 : 0));
  const auto is = [kind = name.substr(5)](std::string_view gnu, std::string_view llvm) {
    return kind == gnu || kind == llvm;
  };
  std::string plain;
  DataType::Role role = DataType::kStorage;
  if (is("_Rb_tree_node", "__tree_node")) plain = NodeName("set", "map", value);
  if (is("__detail::_Hash_node", "__hash_node")) plain = NodeName("unordered_set", "unordered_map", value);
  if (is("_List_node", "__list_node")) plain = fmt::format("std::list<{}> node", value);
  if (is("_Fwd_list_node", "__forward_list_node")) plain = fmt::format("std::forward_list<{}> node", value);
  if (is("_Sp_counted_ptr_inplace", "__shared_ptr_emplace")) plain = fmt::format("std::make_shared<{}>", value);
  if (is("_Sp_counted_ptr", "__shared_ptr_pointer") || is("_Sp_counted_deleter", "")) {
    const bool has_deleter = arguments.size() > 1 && arguments[1].find("default_delete") == std::string_view::npos;
    plain = fmt::format("std::shared_ptr<{}> control block{}", pointee, has_deleter ? " with a deleter" : "");
    if (!has_deleter) role = DataType::kControlBlock;
  }
  if (type.name.ends_with('*') &&
      (type.name.starts_with("std::__detail::_Hash_node_base") || type.name.starts_with("std::__hash_node_base<"))) {
    plain = "hash table buckets";
  }
  if (plain.empty()) return;
  type.name = std::move(plain);
  type.role = role;
}

}  // namespace memprofd

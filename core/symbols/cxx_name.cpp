#include "core/symbols/cxx_name.h"

#include <boost/algorithm/string/erase.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace memprofd {
namespace {

constexpr std::string_view kAnonymousNamespace = "(anonymous namespace)";
constexpr std::string_view kOperatorWord = "operator";

// Longer ones first.
constexpr std::array<std::string_view, 40> kOperatorSigns = {
    "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=",   "&&", "||",
    "++",  "--",  "->",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "\"\"", "<",  ">",
    "+",   "-",   "*",   "/",   "%",  "&",  "|",  "^",  "~",  "!",  "=",  ","};

bool IsWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Reads a name from left to right. Whatever turns out to be a return type is forgotten again.
class NameSplitter {
 public:
  explicit NameSplitter(std::string_view name) : rest_(name) {}

  NameParts Split() && {
    while (!rest_.empty()) ReadPiece();
    return std::move(parts_);
  }

 private:
  void ReadPiece() {
    const char next = rest_.front();
    if (IsWordCharacter(next)) {
      ReadWord();
    } else if (rest_.starts_with(kAnonymousNamespace)) {
      Keep(Take(kAnonymousNamespace.size()));
    } else if (next == '<') {
      parts_.qualified += TakeTemplateArguments();
    } else if (next == '(') {
      ReadParentheses();
    } else if (next == '{') {
      ReadUnnamedType();
    } else if (rest_.starts_with("[abi:") || rest_.starts_with("[clone ")) {
      TakeGroup('[', ']');
    } else if (next == ' ') {
      ReadSpace();
    } else if ((next == '*' || next == '&') && !in_operator_type_) {
      Take(1);
      Forget();
    } else {
      Keep(Take(1));
    }
  }

  void ReadWord() {
    const std::string_view word = TakeWord();
    if (word == "decltype" && !in_operator_type_) {
      SkipSpaces();
      TakeGroup('(', ')');
      return;
    }
    Keep(word);
    if (word != kOperatorWord) return;
    const std::string_view sign = TakeOperatorSign();
    Keep(sign);
    // A conversion, new, delete or a literal suffix: it runs up to the parameters.
    in_operator_type_ = sign.empty() || sign == "\"\"";
    if (in_operator_type_) Keep(" ");
    SkipSpaces();
  }

  void ReadSpace() {
    SkipSpaces();
    const bool is_before_name = !rest_.empty() && (IsWordCharacter(rest_[0]) || rest_.starts_with(kAnonymousNamespace));
    if (!is_before_name || parts_.short_name.ends_with(':') || parts_.short_name.ends_with('~')) return;
    if (in_operator_type_) {
      Keep(" ");
    } else {
      Forget();
    }
  }

  void ReadParentheses() {
    if (const std::size_t length = DeclaratorLength(); length > 0) {
      if (in_operator_type_) {
        Keep(TakeGroup('(', ')'));
        SkipSpaces();
        Keep(rest_.starts_with('[') ? TakeGroup('[', ']') : TakeGroup('(', ')'));
      } else {
        Take(length);
        Forget();
      }
      return;
    }
    const std::string_view parameters = TakeGroup('(', ')');
    const std::string_view qualifiers = Take(rest_.find_first_not_of("constvlaie& "));
    in_operator_type_ = false;
    if (rest_.starts_with("::")) {
      parts_.qualified.append(parameters).append(qualifiers);
      return;
    }
    parts_.parameters = parameters;
    parts_.qualifiers = qualifiers.substr(0, qualifiers.find_last_not_of(' ') + 1);
    rest_ = {};
  }

  // The length of "(*", "(&" or "(Class::*", which open a return type that is written around the name. Else 0.
  std::size_t DeclaratorLength() const {
    if (rest_.starts_with("(*") || rest_.starts_with("(&")) return 2;
    const auto end = static_cast<std::size_t>(
        std::find_if(rest_.begin() + 1, rest_.end(), [](char c) { return !IsWordCharacter(c) && c != ':'; }) -
        rest_.begin());
    return rest_.substr(end - 1).starts_with(":*") ? end + 1 : 0;
  }

  // "{lambda(int)#1}" is short as "{lambda#1}".
  void ReadUnnamedType() {
    const std::string_view group = TakeGroup('{', '}');
    parts_.qualified += group;
    const std::size_t number = group.rfind('#');
    if (group.starts_with("{lambda") && number != std::string_view::npos) {
      parts_.short_name.append("{lambda").append(group.substr(number));
    } else {
      parts_.short_name += group;
    }
  }

  std::string_view TakeTemplateArguments() {
    const std::string_view start = rest_;
    std::size_t depth = 0;
    do {
      const char next = rest_.front();
      if (IsWordCharacter(next)) {
        if (TakeWord() == kOperatorWord) TakeOperatorSign();
      } else if (next == '(') {
        TakeGroup('(', ')');
        if (rest_.starts_with('<')) Take(rest_.find_first_not_of("<="));  // A comparison or a shift.
      } else if (rest_.starts_with("->")) {
        Take(2);
      } else {
        if (next == '<') ++depth;
        if (next == '>') --depth;
        Take(1);
      }
    } while (depth > 0 && !rest_.empty());
    return start.substr(0, start.size() - rest_.size());
  }

  std::string_view TakeOperatorSign() {
    SkipSpaces();
    const auto sign = std::ranges::find_if(kOperatorSigns, [&](auto text) { return rest_.starts_with(text); });
    return Take(sign == kOperatorSigns.end() ? 0 : sign->size());
  }

  // Nothing unless `open` is next; all that is left if it is never closed.
  std::string_view TakeGroup(char open, char close) {
    if (!rest_.starts_with(open)) return {};
    std::size_t length = 1;
    for (std::size_t depth = 1; depth > 0 && length < rest_.size(); ++length) {
      if (rest_[length] == open) ++depth;
      if (rest_[length] == close) --depth;
    }
    return Take(length);
  }

  std::string_view TakeWord() {
    return Take(static_cast<std::size_t>(std::ranges::find_if_not(rest_, IsWordCharacter) - rest_.begin()));
  }
  void SkipSpaces() { Take(rest_.find_first_not_of(' ')); }
  std::string_view Take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void Keep(std::string_view text) {
    parts_.qualified += text;
    parts_.short_name += text;
  }
  void Forget() { parts_ = {}; }

  std::string_view rest_;
  NameParts parts_;
  bool in_operator_type_ = false;
};

}  // namespace

NameParts SplitName(std::string_view name) { return NameSplitter(name).Split(); }

std::string NameKey(std::string_view name) {
  constexpr std::array<std::string_view, 3> kSilent = {"(anonymousnamespace)::", "__cxx11::", "__1::"};
  std::string key;
  key.reserve(name.size());
  for (const char c : name) {
    if (c != ' ') key += c;
    if (c != ':') continue;
    for (const std::string_view silent : kSilent) {
      if (key.ends_with(silent)) key.resize(key.size() - silent.size());
    }
  }
  if (key.starts_with("::")) key.erase(0, 2);
  return key;
}

std::string WithoutAnonymousScopes(std::string_view name) {
  return boost::erase_all_copy(std::string(name), "(anonymous namespace)::");
}

std::string_view LastComponent(std::string_view short_name) {
  // The type of a conversion operator has scopes of its own.
  const std::size_t scope_end = short_name.substr(0, short_name.find("operator ")).rfind("::");
  return scope_end == std::string_view::npos ? short_name : short_name.substr(scope_end + 2);
}

// A static function has an L before its own name, which follows those of its namespaces, each after its length.
bool IsSharedSymbol(std::string_view symbol) {
  if (!symbol.starts_with("_Z") || symbol.find("12_GLOBAL__N_") != std::string::npos) return false;
  std::string_view rest = symbol.substr(std::min(symbol.find_first_of("L0123456789"), symbol.size()));
  for (std::size_t length = 0;;) {
    const auto [name, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    if (error != std::errc()) return !rest.starts_with('L') || rest.find_first_of("0123456789") != 1;
    rest.remove_prefix(name - rest.data());
    rest.remove_prefix(std::min(length, rest.size()));
  }
}

bool IsStandardSymbol(std::string_view symbol) {
  return std::ranges::any_of(std::array{"_ZSt", "_ZNS", "_ZNKS", "_ZZNS", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", "__"},
                             [&](const char* start) { return symbol.starts_with(start); });
}

}  // namespace memprofd

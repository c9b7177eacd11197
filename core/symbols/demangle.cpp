#include "core/symbols/demangle.h"

// Keeps libiberty from declaring a `basename` that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

#include <algorithm>
#include <charconv>
#include <csetjmp>
#include <optional>
#include <string_view>

#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

// The demangler works on the stack, with up to about 300 bytes for each of these.
constexpr std::size_t kMaxMangledBytes = 8192;
constexpr int kMaxCuts = 256;

struct DemanglerOutput {
  std::string text;
  std::jmp_buf too_long;
};

void AppendDemangled(const char* piece, std::size_t length, void* opaque) {
  auto& output = *static_cast<DemanglerOutput*>(opaque);
  // The only way to stop the demangler. It holds no memory of its own, so nothing leaks.
  if (output.text.size() + length > kMaxDemangledBytes) std::longjmp(output.too_long, 1);
  output.text.append(piece, length);
}

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

[[gnu::noinline]] bool DemangleInto(DemanglerOutput& output, Demangler demangler, const char* symbol, int options) {
  if (setjmp(output.too_long) != 0) return false;
  return demangler(symbol, options, AppendDemangled, &output) != 0;
}

std::optional<std::string> RunDemangler(Demangler demangler, const std::string& symbol, int options) {
  DemanglerOutput output;
  if (symbol.size() > kMaxMangledBytes || !DemangleInto(output, demangler, symbol.c_str(), options)) return {};
  return std::move(output.text);
}

// Without DMGL_PARAMS, whatever follows the name is not looked at.
std::optional<std::string> TryDemangle(const std::string& symbol, int options) {
  return RunDemangler(cplus_demangle_v3_callback, symbol, options | DMGL_NO_RECURSE_LIMIT);
}

// "<a::Vec<u8> as b::Clone>::clone::<T>" is short as "<a::Vec as b::Clone>::clone", and "<a::Vec<u8>>::new" as
// "a::Vec::new".
std::string RustShortName(std::string_view name) {
  std::string kept;
  std::size_t depth = 0;  // Of the arguments that are being dropped.
  char previous = ' ';
  for (const char c : name) {
    if (c == '<' && (depth > 0 || (previous != ' ' && previous != '<' && previous != '&'))) {
      if (depth++ == 0 && kept.ends_with("::")) kept.resize(kept.size() - 2);
    } else if (depth == 0) {
      kept += c;
    } else if (c == '>' && previous != '-') {
      --depth;
    }
    previous = c;
  }
  const std::size_t end = kept.find(">::");
  if (kept.starts_with('<') && end != std::string::npos && kept.find_first_of("< ", 1) > end) {
    kept.erase(end, 1).erase(0, 1);
  }
  return kept;
}

// C++23 marks a member with an explicit object parameter by an H, which libiberty may be too old for.
std::optional<DemangledName> DemangleExplicitObject(const std::string& symbol, const SourceName& source) {
  if (!symbol.starts_with("_ZNH")) return std::nullopt;
  const std::string plain = "_ZN" + symbol.substr(symbol.find_first_not_of('H', 3) == 4 ? 4 : symbol.size());
  DemangledName demangled = Demangle(plain, source);
  if (demangled.name == plain) return std::nullopt;
  const std::string parameters = SplitName(demangled.name).parameters;
  if (parameters.size() > 2 && parameters != "(...)") {
    demangled.name.insert(demangled.name.rfind(parameters) + 1, "this ");
  }
  return demangled;
}

// libiberty overlooks a constructor behind an ABI tag, and so takes a template's first parameter for a return type.
// Such a name is read without the tags, and then gets its tagged start back.
std::optional<std::string> DemangleTaggedConstructor(const std::string& symbol, const std::string& qualified) {
  for (std::size_t tags = 2; (tags = symbol.find('B', tags + 1)) != std::string::npos;) {
    if (symbol[tags - 2] != 'C' || symbol[tags - 1] < '1' || symbol[tags - 1] > '5') continue;
    std::size_t end = tags;
    for (std::size_t length = 0; end < symbol.size() && symbol[end] == 'B';) {
      const auto [digits_end, error] = std::from_chars(&symbol[end + 1], symbol.data() + symbol.size(), length);
      if (error != std::errc() || length > symbol.size()) break;
      end = static_cast<std::size_t>(digits_end - symbol.data()) + length;
    }
    if (end == tags || end >= symbol.size() || symbol[end] != 'I') continue;
    const std::string untagged = symbol.substr(0, tags) + symbol.substr(end);
    const std::optional<std::string> start = TryDemangle(untagged, DMGL_NO_OPTS);
    const std::optional<std::string> name = TryDemangle(untagged, DMGL_PARAMS);
    if (start && name && name->starts_with(*start + '(')) return qualified + name->substr(start->size());
  }
  return std::nullopt;
}

// The longest start of the symbol that ends before a `marker` and can be read once `closing` is added.
std::optional<std::string> DemangleUpTo(char marker, const std::string& symbol, std::string_view closing) {
  std::size_t end = kMaxMangledBytes - closing.size();
  for (int cuts = 0; cuts < kMaxCuts && (end = symbol.rfind(marker, end - 1)) != std::string::npos; ++cuts) {
    if (auto name = TryDemangle(symbol.substr(0, end).append(closing), DMGL_PARAMS)) return name;
  }
  return std::nullopt;
}

// For symbols with unreadable template arguments: the scopes before them, and the function's own name.
std::optional<std::string> QualifiedNameBeforeArguments(const std::string& symbol, std::string_view unqualified) {
  // Each further Z opens a function that this one is local to.
  const std::string outermost = "_Z" + symbol.substr(std::min(symbol.find_first_not_of('Z', 1), symbol.size()));
  std::optional<std::string> scope = DemangleUpTo('I', symbol, "E");
  if (!scope) scope = DemangleUpTo('I', outermost, outermost.starts_with("_ZN") ? "E" : "");
  if (!scope) return std::nullopt;
  for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
    if (scope->ends_with(qualifier)) scope->resize(scope->size() - qualifier.size());
  }
  const std::string own = SplitName(unqualified).short_name;
  if (!own.empty() && own != LastComponent(SplitName(*scope).short_name)) {
    return *scope + "<...>::" + std::string(unqualified);
  }
  if (scope->ends_with('<')) *scope += ' ';
  return scope->append(unqualified.size() > own.size() ? unqualified.substr(own.size()) : "<...>");
}

}  // namespace

bool IsReadable(const std::string& symbol) { return !symbol.starts_with("_Z") || TryDemangle(symbol, DMGL_NO_OPTS); }

DemangledName Demangle(const std::string& symbol, const SourceName& source) {
  // Rust's older symbols are valid C++ ones, so it goes first.
  if (std::optional<std::string> rust = RunDemangler(rust_demangle_callback, symbol, DMGL_NO_OPTS)) {
    return {*rust, RustShortName(*rust)};
  }
  if (!symbol.starts_with("_Z")) return {symbol, symbol};
  if (std::optional<DemangledName> member = DemangleExplicitObject(symbol, source)) return *member;
  std::optional<std::string> qualified = TryDemangle(symbol, DMGL_NO_OPTS);
  std::optional<std::string> name = qualified ? DemangleTaggedConstructor(symbol, *qualified) : std::nullopt;
  if (!name) name = TryDemangle(symbol, DMGL_PARAMS);
  // Since release 18, clang mangles requires-clauses (Q) and the kinds of template parameters (Tn, Tk), which
  // libiberty may be too old for.
  if (!name && qualified) name = DemangleUpTo('Q', symbol, "");
  if (!qualified) {
    qualified = QualifiedNameBeforeArguments(symbol, source.own);
    const bool lacks_scopes = !qualified || qualified->find("<...>::") != std::string::npos;
    if (lacks_scopes && !source.scope.empty() && !source.own.empty()) qualified = source.scope + source.own;
  }
  if (!qualified) return {name.value_or(symbol), source.own.empty() ? symbol : SplitName(source.own).short_name};
  return {name.value_or(*qualified + "(...)"), SplitName(*qualified).short_name};
}

}  // namespace memprofd

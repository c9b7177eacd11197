#include "core/symbols/allocator.h"

#include <string>

#include "core/base/hash.h"

namespace memprofd {

std::optional<Allocator> AllocatorNamed(Guid function) {
  static const HashMap<Guid, Allocator> allocators = [] {
    HashMap<Guid, Allocator> known;
    for (const std::string name : {"_Znwm", "_Znam"}) {
      for (const char* parameters : {"", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"}) {
        for (const char* hint : {"", "12__hot_cold_t"}) known[GuidOf(name + parameters + hint)] = Allocator::kNew;
      }
    }
    for (const std::string name : {"__size_returning_new", "__size_returning_new_aligned"}) {
      for (const char* hint : {"", "_hot_cold"}) known[GuidOf(name + hint)] = Allocator::kNew;
    }
    for (const char* name : {"malloc", "calloc", "aligned_alloc", "posix_memalign", "memalign", "valloc", "pvalloc"}) {
      known[GuidOf(name)] = Allocator::kMalloc;
    }
    for (const char* name : {"realloc", "reallocarray"}) known[GuidOf(name)] = Allocator::kRealloc;
    return known;
  }();
  const auto found = allocators.find(function);
  return found == allocators.end() ? std::nullopt : std::optional(found->second);
}

std::string_view WithoutAllocToken(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__alloc_token_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  symbol.remove_prefix(kPrefix.size());
  // With -fsanitize-alloc-token-fast-abi, the token and an underscore come next.
  const std::size_t digits = symbol.find_first_not_of("0123456789");
  return digits == 0 || digits == std::string_view::npos ? symbol : symbol.substr(digits + 1);
}

std::optional<std::size_t> HintArgumentOf(std::string_view symbol) {
  symbol = WithoutAllocToken(symbol);
  const auto count = [&](std::string_view part) { return symbol.find(part) != std::string_view::npos ? 1 : 0; };
  if (count("hot_cold") == 0 || AllocatorNamed(GuidOf(symbol)) != Allocator::kNew) return std::nullopt;
  return 1 + count("align") + count("nothrow");
}

bool SoundsLikeAllocator(std::string_view name) {
  return name.find("alloc") != std::string_view::npos || name.find("operator_new") != std::string_view::npos;
}

// `new T(...)` calls the allocator and the constructor from one position, so a known allocator decides.
std::optional<Allocator> AllocatorAt(const FunctionSymbol& function, Position position) {
  // A recording gives a function without DWARF its module as its file. No compiler could hint what that calls.
  if (!function.file().empty() && !function.line() && function.positions.empty()) return Allocator::kLibrary;
  std::optional<Allocator> known;
  bool has_direct = false;
  bool has_indirect = false;
  for (const CallTarget& call : function.CallsAt(position)) {
    if (call.kind == CallKind::kInlined) continue;
    (call.kind == CallKind::kIndirect ? has_indirect : has_direct) = true;
    const std::optional<Allocator> named = AllocatorNamed(call.callee);
    if (named && known && named != known) return std::nullopt;
    if (named) known = named;
  }
  return known || has_indirect || !has_direct ? known : Allocator::kLibrary;
}

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/debug_info.h"
#include "core/binary/range_map.h"
#include "core/model/guid.h"
#include "core/symbols/demangle.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

// The name that LLVM hashes for a function without one.
inline constexpr const char* kNamelessFunction = "<invalid>";

// The functions that have code in one compilation unit, and which of them each address belongs to.
class CodeUnit {
 public:
  struct Function {
    Dwarf_Die entry;
    const char* symbol;  // Null when it has no name.
    Guid guid;
    std::uint32_t line;
  };

  // A function's body, or one place where it is inlined.
  struct Scope {
    Dwarf_Die entry;
    std::uint32_t function;
    std::optional<std::uint32_t> caller;  // The scope that it is inlined into, which comes earlier.
    bool is_discarded;                    // By the linker; it then has no addresses.
  };

  CodeUnit(DebugInfo& debug_info, std::size_t unit);

  const UnitRoots& roots() const { return roots_; }
  const std::vector<Function>& functions() const { return functions_; }
  const std::vector<Scope>& scopes() const { return scopes_; }
  // Declarations too.
  const std::vector<Dwarf_Die>& classes() const { return classes_; }
  const std::vector<Dwarf_Die>& call_sites() const { return call_sites_; }
  const RangeMap& innermost_scopes() const { return innermost_scopes_; }

  const Function& FunctionOf(const Scope& scope) const { return functions_[scope.function]; }
  // Where its caller has the call that an inlined scope stands for.
  Position CallPositionOf(Scope inlined) const;

  // Without a scope if the function is declared in another unit.
  SourceName SourceNameOf(Dwarf_Die function) const;

 private:
  // A namespace, class or function that has functions within it.
  struct Container {
    Dwarf_Die entry;
    const void* last_descendant;
    std::optional<std::size_t> parent;
  };

  std::string ScopeOf(Dwarf_Die entry, int depth) const;
  void VisitChildren(Dwarf_Die& parent, std::optional<std::uint32_t> scope, int depth);
  std::optional<std::uint32_t> AddScope(Dwarf_Die& entry, std::optional<std::uint32_t> caller);
  std::uint32_t AddFunction(Dwarf_Die& entry);

  const DebugInfo& debug_info_;
  UnitRoots roots_;
  std::vector<Function> functions_;
  std::vector<Scope> scopes_;
  std::vector<Dwarf_Die> classes_;
  std::vector<Dwarf_Die> call_sites_;
  RangeMap innermost_scopes_;
  HashMap<std::uintptr_t, std::uint32_t> functions_by_origin_;
  std::vector<Container> containers_;  // In the order of the entries.
  std::optional<std::size_t> open_container_;
  const void* last_function_ = nullptr;
  const void* last_visited_ = nullptr;
};

}  // namespace memprofd

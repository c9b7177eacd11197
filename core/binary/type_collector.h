#pragma once

// Finds what the calls of allocators and of their wrappers allocate. The first of these that a call has decides:
//
// 1. clang's DW_AT_LLVM_alloc_type.
// 2. The pointer that an allocator's `allocate` returns, if the call lies in one.
// 3. The constructor of the `new` expression, and then the variables, members and return type that receive the result.
//    These are only candidates, among which the blocks' sizes choose later.
//
// A type may be defined in a later unit than the call's, so each unit leaves only references, which `Finish` reads.

#include <compare>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/binary/code_unit.h"
#include "core/binary/machine_code.h"
#include "core/binary/pointer_variables.h"
#include "core/binary/type_reader.h"

namespace memprofd {

class TypeCollector {
 public:
  struct Call {
    std::uint32_t scope;
    std::uint64_t start;
    std::uint64_t return_address;
    Position position;
    const MachineCode::Callee* callee;
  };

  TypeCollector(DebugInfo& debug_info, const MachineCode& code) : debug_info_(debug_info), code_(code) {}

  // For every unit, with the calls in its wanted functions.
  void AddUnit(std::size_t number, const CodeUnit& unit, std::span<const Call> calls);
  // Calls `visit(the function that has the call, call)`.
  void Finish(const std::function<void(Guid, TypedCall)>& visit);

 private:
  // An entry, by what outlasts its unit's turn.
  struct EntryPlace {
    std::uint32_t unit = 0;
    bool is_split = false;
    Dwarf_Off offset = 0;

    friend auto operator<=>(const EntryPlace&, const EntryPlace&) = default;
  };
  struct Evidence {
    enum Kind : std::uint8_t { kAttribute, kAllocator, kConstructor, kCalledConstructor, kReceiver, kMember };

    Kind kind;
    EntryPlace entry;
    std::uint64_t number = 0;  // The member's offset, or the called function's GUID.

    friend auto operator<=>(const Evidence&, const Evidence&) = default;
  };
  struct FoundCall {
    Guid function;
    TypedCall call;  // Without types.
    std::vector<Evidence> evidence;
  };
  struct ClassDefinition {
    std::uint64_t size_and_line;
    EntryPlace entry;
  };
  class UnitReader;

  bool MayReturnBlock(const ElfSymbol& function, int depth);
  UnitRoots RootsOf(const EntryPlace& place);
  Entry EntryAt(const EntryPlace& place);
  std::shared_ptr<const DataType> TypeBy(const Evidence& evidence, TypeReader& reader);

  DebugInfo& debug_info_;
  const MachineCode& code_;
  std::vector<FoundCall> calls_;
  HashMap<std::uint64_t, std::vector<ClassDefinition>> classes_;  // By the hash of the unqualified name.
  HashMap<Guid, EntryPlace> constructors_;
  HashMap<Guid, EntryPlace> allocators_;  // The first copy of each stands for all.
  HashMap<const ElfSymbol*, bool> may_return_block_;
};

}  // namespace memprofd

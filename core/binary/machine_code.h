#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/call_result.h"
#include "core/binary/elf_file.h"
#include "core/binary/range_map.h"
#include "core/binary/x86_code.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

// The code of a binary, and the functions that its calls lead to, also through the PLT and the GOT.
class MachineCode {
 public:
  struct Callee {
    std::vector<Guid> names;  // One, which is zero, for an indirect call.
    CallKind kind = CallKind::kDirect;
    const ElfSymbol* symbol = nullptr;  // One of those names, unless it is indirect.
  };
  using VisitCall = std::function<void(const Branch&, const Callee&)>;

  // `symbols` are those of the binary and its debug file. Their names and the binary have to outlive this.
  MachineCode(const ElfFile& binary, std::span<const ElfSymbol> symbols);

  // False for another processor than x86-64, for a debug file, which has no code, and without symbols.
  bool is_readable() const { return !functions_.empty(); }

  // A direct call is there if its target has a symbol.
  void ForEachCall(AddressRange range, const VisitCall& visit);
  // The same with jumps to functions, which are tail calls. An indirect one has no names.
  void ForEachExit(AddressRange range,
                   const std::function<void(const Branch&, std::span<const ElfSymbol> names)>& visit) const;

  std::string_view CodeIn(AddressRange range) const;
  std::span<const ElfSymbol> FunctionsAt(std::uint64_t address) const;
  FunctionFlow FlowAround(std::uint64_t address) const;
  CallResult ResultOf(std::uint64_t return_address, bool may_skip_cookie = false) const;

 private:
  // Of the last function that starts at or before the address.
  AddressRange FunctionAround(std::uint64_t address) const;
  void ReadSlots(const ElfFile& binary, const ElfFile::Section& relocations);
  // The names of the function that the branch leads to; none if that is no function.
  std::span<const ElfSymbol> TargetOf(const Branch& branch) const;
  const Callee& CalleeOf(std::span<const ElfSymbol> names);
  bool MayJumpOn(const ElfSymbol& function) const;

  struct Code {
    std::uint64_t address;
    std::string_view bytes;
    bool is_plt;
  };

  std::vector<Code> sections_;
  std::vector<ElfSymbol> functions_;         // By address.
  HashMap<std::uint64_t, ElfSymbol> slots_;  // What the loader puts there: a function's name, its address, or both.
  std::unordered_map<const ElfSymbol*, Callee> callees_;
};

}  // namespace memprofd

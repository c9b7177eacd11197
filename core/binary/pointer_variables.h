#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/binary/call_result.h"
#include "core/binary/debug_info.h"

namespace memprofd {

// Where one function keeps its pointers to other types than void, those of the functions inlined into it too.
class PointerVariables {
 public:
  // The result is in the variable, or at an offset in what that points to.
  struct Receiver {
    Dwarf_Die variable;
    std::optional<std::uint64_t> offset;
  };

  PointerVariables(const DebugInfo& debug_info, const UnitRoots& roots, Dwarf_Die function);

  // The variables first, in the order of the source.
  std::vector<Receiver> ReceiversOf(const CallResult& result) const;

 private:
  struct Location {
    Dwarf_Die variable;
    AddressRange range;
    std::optional<unsigned> in_register;
    std::optional<CallResult::Memory> in_frame;
  };

  void AddScope(Dwarf_Die scope, int depth);
  void AddVariable(Dwarf_Die variable, Dwarf_Die scope);

  const DebugInfo& debug_info_;
  const UnitRoots roots_;
  // Unless DWARF names a register, it is the frame's address, which lies two words above a frame pointer.
  CallResult::Memory frame_base_{CallResult::kFramePointer, 16};
  std::vector<Location> locations_;
};

}  // namespace memprofd

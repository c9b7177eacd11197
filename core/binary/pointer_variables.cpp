#include "core/binary/pointer_variables.h"

#include <dwarf.h>

#include <algorithm>

#include "core/binary/dwarf_entries.h"

namespace memprofd {
namespace {

constexpr unsigned kGeneralRegisters = 16;

std::optional<unsigned> RegisterAfter(unsigned first_operation, const Dwarf_Op& operation) {
  const unsigned number = operation.atom - first_operation;
  return number < kGeneralRegisters ? std::optional(number) : std::nullopt;
}

}  // namespace

PointerVariables::PointerVariables(const DebugInfo& debug_info, const UnitRoots& roots, Dwarf_Die function)
    : debug_info_(debug_info), roots_(roots) {
  Dwarf_Attribute base;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&function, DW_AT_frame_base, &base) != nullptr && dwarf_getlocation(&base, &operations, &count) == 0 &&
      count == 1) {
    if (const auto number = RegisterAfter(DW_OP_reg0, *operations)) frame_base_ = {*number, 0};
  }
  AddScope(function, 0);
}

void PointerVariables::AddScope(Dwarf_Die scope, int depth) {
  if (depth > kMaxTypeDepth) return;
  ForEachChild(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) AddScope(child, depth + 1);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) AddVariable(child, scope);
  });
}

void PointerVariables::AddVariable(Dwarf_Die variable, Dwarf_Die scope) {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&variable, DW_AT_location, &attribute) == nullptr || !PointeeOf(LinkOf(variable, DW_AT_type))) return;
  Dwarf_Addr base = 0;
  AddressRange range{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  for (std::ptrdiff_t next = 0;
       (next = dwarf_getlocations(&attribute, next, &base, &range.begin, &range.end, &operations, &count)) > 0;) {
    if (count != 1) continue;
    Location location{variable, range, RegisterAfter(DW_OP_reg0, *operations)};
    const auto displacement = static_cast<std::int64_t>(operations->number);
    if (const auto number = RegisterAfter(DW_OP_breg0, *operations)) location.in_frame = {*number, displacement};
    if (operations->atom == DW_OP_fbreg) {
      location.in_frame = {frame_base_.base, static_cast<std::int64_t>(operations->number + frame_base_.displacement)};
    }
    if (!location.in_register && !location.in_frame) continue;
    // A single location holds wherever its scope has code.
    const bool is_single = range.begin == 0 && range.end == UINT64_MAX;
    for (const AddressRange part : is_single ? debug_info_.RangesOf(scope, roots_.skeleton) : std::vector{range}) {
      location.range = part;
      locations_.push_back(location);
    }
  }
}

std::vector<PointerVariables::Receiver> PointerVariables::ReceiversOf(const CallResult& result) const {
  std::vector<Receiver> variables;
  std::vector<Receiver> members;
  for (const Location& location : locations_) {
    // g++ gives an empty range to a variable that lives between two instructions.
    const auto is_at = [&](std::uint64_t address) {
      return address == location.range.begin || (address > location.range.begin && address < location.range.end);
    };
    bool is_held = false;
    auto step = std::ranges::lower_bound(result.steps, location.range.begin, {}, &CallResult::Step::address);
    for (; location.in_register && step != result.steps.end() && is_at(step->address); ++step) {
      is_held |= (step->registers >> *location.in_register & 1) != 0;
    }
    for (const CallResult::Store& store : result.stores) {
      if (!is_at(store.address)) continue;
      is_held |= store.target == location.in_frame;
      const bool is_base =
          store.target.base == location.in_register || (store.base_source && store.base_source == location.in_frame);
      if (is_base && store.target.displacement >= 0) members.push_back({location.variable, store.target.displacement});
    }
    if (is_held) variables.push_back({location.variable});
  }
  variables.insert(variables.end(), members.begin(), members.end());
  return variables;
}

}  // namespace memprofd

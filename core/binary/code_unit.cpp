#include "core/binary/code_unit.h"

#include <dwarf.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "core/binary/dwarf_entries.h"

namespace memprofd {
namespace {

constexpr int kMaxEntryDepth = 2048;
constexpr int kMaxScopeDepth = 64;

bool MayContainCode(int tag) {
  return IsClassTag(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
         tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
         tag == DW_TAG_catch_block;
}

// The entry that stands in the function's scope; a definition or an inlined copy may stand anywhere.
Dwarf_Die DeclarationOf(Dwarf_Die entry) {
  for (const unsigned name : {DW_AT_abstract_origin, DW_AT_specification}) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr(&entry, name, &link), &target) != nullptr) entry = target;
  }
  return entry;
}

const char* LinkageNameOf(Dwarf_Die& entry) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = TextAttribute(entry, attribute)) return name;
  }
  return nullptr;
}

}  // namespace

CodeUnit::CodeUnit(DebugInfo& debug_info, std::size_t unit)
    : debug_info_(debug_info), roots_(debug_info.OpenUnit(unit)) {
  VisitChildren(roots_.contents, std::nullopt, 0);
  functions_by_origin_ = {};
}

void CodeUnit::VisitChildren(Dwarf_Die& parent, std::optional<std::uint32_t> scope, int depth) {
  if (depth > kMaxEntryDepth) debug_info_.FailBroken("entries that are nested too deeply");
  Dwarf_Die entry;
  int status = dwarf_child(&parent, &entry);
  for (; status == 0; status = dwarf_siblingof(&entry, &entry)) {
    // A sibling link that leads back among the children would have them visited again and again.
    if (!std::less<>()(last_visited_, entry.addr)) debug_info_.FailBroken("a link between entries");
    last_visited_ = entry.addr;
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_invalid) debug_info_.FailBroken("an entry");
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) call_sites_.push_back(entry);
    if (!MayContainCode(tag)) continue;
    if (IsClassTag(tag)) classes_.push_back(entry);
    std::optional<std::uint32_t> inner = scope;
    if (tag == DW_TAG_subprogram) {
      last_function_ = entry.addr;
      inner = AddScope(entry, std::nullopt);
    } else if (tag == DW_TAG_inlined_subroutine && scope) {
      inner = AddScope(entry, scope);
    }
    if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) {
      VisitChildren(entry, inner, depth + 1);
      continue;
    }
    const std::size_t container = containers_.size();
    containers_.push_back({entry, nullptr, std::exchange(open_container_, container)});
    VisitChildren(entry, inner, depth + 1);
    open_container_ = containers_[container].parent;
    containers_[container].last_descendant = last_visited_;
    if (!std::less<>()(entry.addr, last_function_)) containers_.pop_back();
  }
  if (status < 0) debug_info_.FailBroken("an entry");
}

Position CodeUnit::CallPositionOf(Scope inlined) const {
  return {NumberAttribute(inlined.entry, DW_AT_call_line) - FunctionOf(scopes_[*inlined.caller]).line,
          NumberAttribute(inlined.entry, DW_AT_call_column)};
}

SourceName CodeUnit::SourceNameOf(Dwarf_Die function) const {
  return {std::string(NameOfEntry(function)), ScopeOf(function, 0)};
}

std::string CodeUnit::ScopeOf(Dwarf_Die entry, int depth) const {
  const void* const at = DeclarationOf(entry).addr;
  const auto after = std::ranges::lower_bound(containers_, at, std::less<>(),
                                              [](const Container& one) -> const void* { return one.entry.addr; });
  if (after == containers_.begin() || depth > kMaxScopeDepth) return {};
  std::optional<std::size_t> index = static_cast<std::size_t>(after - containers_.begin() - 1);
  while (index && std::less<>()(containers_[*index].last_descendant, at)) index = containers_[*index].parent;
  if (!index) return {};
  Dwarf_Die container = containers_[*index].entry;
  const char* name = TextAttribute(container, DW_AT_name);
  if (name == nullptr) name = dwarf_tag(&container) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
  return ScopeOf(container, depth + 1) + name + "::";
}

// Declarations have no addresses, so they are never taken for definitions. Their lines would be wrong.
std::optional<std::uint32_t> CodeUnit::AddScope(Dwarf_Die& entry, std::optional<std::uint32_t> caller) {
  if (!caller && dwarf_hasattr(&entry, DW_AT_low_pc) == 0 && dwarf_hasattr(&entry, DW_AT_ranges) == 0) return {};
  bool is_discarded = caller && scopes_[*caller].is_discarded;
  const auto scope = static_cast<std::uint32_t>(scopes_.size());
  if (!is_discarded) {
    const std::vector<AddressRange> ranges = debug_info_.RangesOf(entry, roots_.skeleton, &is_discarded);
    for (const AddressRange range : ranges) innermost_scopes_.Assign(range, scope);
    is_discarded = is_discarded && ranges.empty();
  }

  if (Entry origin = caller ? LinkOf(entry, DW_AT_abstract_origin) : Entry()) {
    const auto [known, is_new] = functions_by_origin_.try_emplace(reinterpret_cast<std::uintptr_t>(origin->addr));
    if (is_new) known->second = AddFunction(*origin);
    scopes_.push_back({entry, known->second, caller, is_discarded});
  } else {
    scopes_.push_back({entry, AddFunction(entry), caller, is_discarded});
  }
  return scope;
}

std::uint32_t CodeUnit::AddFunction(Dwarf_Die& entry) {
  const char* const symbol = LinkageNameOf(entry);
  const Guid guid = GuidOf(symbol == nullptr ? kNamelessFunction : symbol);
  functions_.push_back({entry, symbol, guid, NumberAttribute(entry, DW_AT_decl_line)});
  return static_cast<std::uint32_t>(functions_.size() - 1);
}

}  // namespace memprofd

#include "core/binary/function_collector.h"

#include <dwarf.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/symbols/cxx_name.h"
#include "core/symbols/demangle.h"

namespace memprofd {
namespace {

// Units may reach one header by different paths, through links or copies. That makes no second function.
void AddDefinition(std::vector<Definition>& known, Definition definition, bool is_shared) {
  const auto is_same = [&](const Definition& other) {
    return other.line == definition.line &&
           (is_shared ? FileNameOf(other.file) == FileNameOf(definition.file) : other.file == definition.file);
  };
  if (std::ranges::none_of(known, is_same)) known.push_back(std::move(definition));
}

}  // namespace

FunctionCollector::FunctionCollector(DebugInfo& debug_info, std::optional<std::span<const Guid>> wanted_sorted,
                                     MachineCode* code)
    : debug_info_(debug_info), wanted_(wanted_sorted), code_(code) {
  if (code != nullptr) types_.emplace(debug_info, *code);
}

bool FunctionCollector::IsWanted(Guid guid) const { return !wanted_ || std::ranges::binary_search(*wanted_, guid); }

FunctionCollector::Found& FunctionCollector::Register(const CodeUnit& unit, const CodeUnit::Function& function) {
  std::unique_ptr<Found>& found = found_[function.guid];
  if (!found) {
    found = std::make_unique<Found>(Found{{function.guid, function.symbol}});
    if (!IsReadable(found->function.symbol)) found->source_name = unit.SourceNameOf(function.entry);
  }
  return *found;
}

void FunctionCollector::AddUnit(std::size_t number, const CodeUnit& unit) {
  std::vector<Found*> found;  // For each of the unit's functions; null unless it is wanted.
  found.reserve(unit.functions().size());
  for (const CodeUnit::Function& function : unit.functions()) {
    found.push_back(function.symbol != nullptr && IsWanted(function.guid) ? &Register(unit, function) : nullptr);
  }
  if (std::ranges::count(found, nullptr) == std::ssize(found)) {
    if (types_) types_->AddUnit(number, unit, {});
    return;
  }
  const LineTable lines(debug_info_, unit.roots());
  AddDefinitions(unit, lines, found);
  AddPositions(unit, lines, found);
  if (types_) types_->AddUnit(number, unit, AddCalls(unit, lines, found));

  // Every unit repeats the positions of the inline functions that it uses.
  for (Found* one : found) {
    if (one == nullptr) continue;
    FunctionSymbol& function = one->function;
    if (function.positions.size() + function.calls.size() <= 2 * one->sorted_count) continue;
    RemoveRepeatedPlaces(function);
    one->sorted_count = function.positions.size() + function.calls.size();
  }
}

void FunctionCollector::AddDefinitions(const CodeUnit& unit, const LineTable& lines, std::span<Found* const> found) {
  std::vector<bool> is_kept(found.size());
  for (const CodeUnit::Scope& scope : unit.scopes()) {
    if (!scope.is_discarded) is_kept[scope.function] = true;
  }
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (found[index] == nullptr) continue;
    CodeUnit::Function function = unit.functions()[index];
    FunctionSymbol& symbol = found[index]->function;
    found[index]->declared_file = lines.FileAttribute(function.entry, DW_AT_decl_file);
    AddDefinition(is_kept[index] ? symbol.definitions : found[index]->discarded,
                  {found[index]->declared_file, function.line},
                  dwarf_hasattr_integrate(&function.entry, DW_AT_external) != 0 || IsSharedSymbol(symbol.symbol));
    if (is_kept[index] && !symbol.file_md5) symbol.file_md5 = lines.DeclaredFileChecksum(function.entry);
  }
}

void FunctionCollector::NoteFile(Found& found, const LineTable& lines, Position position, const SourcePlace& place) {
  if (place.line == 0 || place.file == nullptr || FileNameOf(place.file) == FileNameOf(found.declared_file)) return;
  found.function.other_files.push_back({position, lines.FullPath(place.file)});
}

// A frame is either the row of an address, in the innermost function there, or the place of an inlined call.
void FunctionCollector::AddPositions(const CodeUnit& unit, const LineTable& lines,
                                     std::span<Found* const> found) const {
  const auto add = [&](std::uint32_t scope, const SourcePlace& place, bool may_be_frame) {
    const std::uint32_t index = unit.scopes()[scope].function;
    const std::uint32_t first_line = unit.functions()[index].line;
    if (place.line == 0) return;
    const Position position{place.line - first_line, place.column};
    found[index]->function.positions.push_back(position);
    if (may_be_frame) NoteFile(*found[index], lines, position, place);
    if (first_line == 0 && found[index]->code_files.size() < 2)
      found[index]->code_files.insert(lines.FullPath(place.file));
  };
  const auto is_wanted = [&](std::uint32_t scope) { return found[unit.scopes()[scope].function] != nullptr; };
  unit.innermost_scopes().ForEach([&](AddressRange range, std::uint32_t scope) {
    if (!is_wanted(scope)) return;
    // With machine code, `AddCalls` notes the files of just those rows that are calls.
    for (const SourcePlace& place : lines.Within(range)) add(scope, place, code_ == nullptr);
  });
  for (CodeUnit::Scope scope : unit.scopes()) {
    if (!scope.caller || scope.is_discarded || !is_wanted(*scope.caller)) continue;
    const std::string file = lines.FileAttribute(scope.entry, DW_AT_call_file);
    add(*scope.caller,
        {file.empty() ? nullptr : file.c_str(), NumberAttribute(scope.entry, DW_AT_call_line),
         NumberAttribute(scope.entry, DW_AT_call_column)},
        true);
  }
}

// A call without a line is kept, since frames have that position too.
std::vector<TypeCollector::Call> FunctionCollector::AddCalls(const CodeUnit& unit, const LineTable& lines,
                                                             std::span<Found* const> found) const {
  std::vector<TypeCollector::Call> calls;
  unit.innermost_scopes().ForEach([&](AddressRange range, std::uint32_t scope) {
    const std::uint32_t index = unit.scopes()[scope].function;
    if (found[index] == nullptr) return;
    code_->ForEachCall(range, [&](const Branch& call, const MachineCode::Callee& callee) {
      const SourcePlace place = lines.At(call.end - 1);
      const Position position{place.line - unit.functions()[index].line, place.column};
      NoteFile(*found[index], lines, position, place);
      calls.push_back({scope, call.start, call.end, position, &callee});
      for (const Guid name : callee.names) found[index]->function.calls.push_back({position, name, callee.kind});
    });
  });
  for (const CodeUnit::Scope& scope : unit.scopes()) {
    Found* const caller = scope.caller && !scope.is_discarded ? found[unit.scopes()[*scope.caller].function] : nullptr;
    if (caller == nullptr) continue;
    caller->function.calls.push_back({unit.CallPositionOf(scope), unit.FunctionOf(scope).guid, CallKind::kInlined});
  }
  return calls;
}

void FunctionCollector::AddName(std::string_view symbol) {
  const Guid guid = GuidOf(symbol);
  if (IsWanted(guid) && !found_.contains(guid))
    found_[guid] = std::make_unique<Found>(Found{{guid, std::string(symbol)}});
}

std::vector<CollectedFunction> FunctionCollector::Finish() && {
  if (types_) {
    types_->Finish([&](Guid function, TypedCall call) {
      if (const auto found = found_.find(function); found != found_.end()) {
        found->second->function.typed_calls.push_back(std::move(call));
      }
    });
  }
  std::vector<CollectedFunction> functions;
  functions.reserve(found_.size());
  for (auto& [guid, found] : found_) {
    std::vector<Definition>& definitions = found->function.definitions;
    if (definitions.empty()) definitions = std::move(found->discarded);
    // Global initializers, for one, have no file of their own.
    if (definitions.size() == 1 && definitions[0].file.empty() && found->code_files.size() == 1) {
      definitions[0].file = *found->code_files.begin();
      found->function.other_files.clear();
    }
    RemoveRepeatedPlaces(found->function);
    functions.push_back({std::move(found->function), std::move(found->source_name)});
  }
  std::ranges::sort(functions, {}, [](const CollectedFunction& one) { return one.function.guid; });
  return functions;
}

}  // namespace memprofd

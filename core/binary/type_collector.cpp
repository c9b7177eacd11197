#include "core/binary/type_collector.h"

#include <dwarf.h>

#include <algorithm>
#include <map>

#include "core/binary/line_table.h"
#include "core/symbols/allocator.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

constexpr unsigned kAllocTypeAttribute = 0x3e0e;  // DW_AT_LLVM_alloc_type
constexpr std::size_t kMaxWrapperBytes = 2048;
constexpr int kMaxWrapperDepth = 8;
constexpr std::size_t kMaxCandidates = 16;
constexpr std::size_t kMaxClassesOfOneName = 64;

bool IsCxxSymbol(std::string_view symbol) { return symbol.starts_with("_Z"); }

bool MayBeConstructor(std::string_view symbol) {
  return IsCxxSymbol(symbol) &&
         std::ranges::any_of(std::array{"C1E", "C2E", "C1I", "C2I", "C1B", "C2B"},
                             [&](const char* part) { return symbol.find(part) != std::string_view::npos; });
}

bool ReturnsPointer(const CodeUnit::Scope& scope) { return PointeeOf(LinkOf(scope.entry, DW_AT_type)).has_value(); }

TypedCall::Form FormOf(const ElfSymbol* callee) {
  const std::string_view name = callee != nullptr ? WithoutAllocToken(callee->name) : "";
  return name.starts_with("_Znw") ? TypedCall::kObject : name.starts_with("_Zna") ? TypedCall::kArray : TypedCall::kAny;
}

}  // namespace

class TypeCollector::UnitReader {
 public:
  UnitReader(TypeCollector& collector, std::size_t number, const CodeUnit& unit, std::span<const Call> calls)
      : collector_(collector), number_(static_cast<std::uint32_t>(number)), unit_(unit), calls_(calls) {
    Dwarf_Die root = unit.roots().contents;
    const char* const producer = TextAttribute(root, DW_AT_producer);
    is_clang_ = producer != nullptr && std::string_view(producer).find("clang") != std::string_view::npos;
  }

  void NoteDefinitions() const {
    for (Dwarf_Die definition : unit_.classes()) {
      const std::optional<std::uint64_t> size = OwnNumber(definition, DW_AT_byte_size);
      const char* const name = size ? dwarf_diename(&definition) : nullptr;
      if (name == nullptr) continue;
      std::vector<ClassDefinition>& known = collector_.classes_[std::hash<std::string_view>()(name)];
      const std::uint64_t key = *size << 32 | OwnNumber(definition, DW_AT_decl_line).value_or(0);
      if (known.size() == kMaxClassesOfOneName || std::ranges::count(known, key, &ClassDefinition::size_and_line) != 0)
        continue;
      known.push_back({key, PlaceOf(definition)});
    }
    for (const CodeUnit::Scope& scope : unit_.scopes()) {
      const CodeUnit::Function& function = unit_.FunctionOf(scope);
      if (scope.caller || function.symbol == nullptr || !MayBeConstructor(function.symbol)) continue;
      collector_.constructors_.try_emplace(function.guid, PlaceOf(scope.entry));
    }
  }

  void AddCall(const Call& call) {
    const ElfSymbol* const callee = call.callee->symbol;
    if (callee != nullptr && !collector_.MayReturnBlock(*callee, 0)) return;
    FoundCall found{.call = {.positions = {call.position}, .form = FormOf(callee)}};
    std::optional<Evidence> certain = AttributeOf(call);
    CodeUnit::Scope scope = unit_.scopes()[call.scope];
    for (;; scope = unit_.scopes()[*scope.caller]) {
      if (!certain) certain = AllocatorAt(scope);
      if (!scope.caller) break;
      found.call.positions.push_back(unit_.CallPositionOf(scope));
    }
    const CodeUnit::Function& function = unit_.FunctionOf(scope);
    found.function = function.guid;
    if (certain) {
      if (certain->kind == Evidence::kAllocator) found.call.form = TypedCall::kArray;
      found.evidence = {*certain};
    } else {
      // In C++ an indirect call is mostly a virtual one, and following all of those would take long.
      if (callee == nullptr && (function.symbol == nullptr || IsCxxSymbol(function.symbol))) return;
      const CallResult result = collector_.code_.ResultOf(call.return_address, found.call.form == TypedCall::kArray);
      if (found.call.form == TypedCall::kObject) AddConstructors(call, result, found.evidence);
      AddReceivers(scope, result, found.evidence);
      found.call.is_returned = result.is_returned;
    }
    if (found.call.is_returned || !found.evidence.empty()) collector_.calls_.push_back(std::move(found));
  }

 private:
  EntryPlace PlaceOf(Dwarf_Die entry) const {
    return {number_, unit_.roots().contents.cu != unit_.roots().skeleton.cu, dwarf_dieoffset(&entry)};
  }

  std::optional<Evidence> AttributeOf(const Call& call) {
    if (!is_clang_) return std::nullopt;
    if (!typed_sites_) {
      typed_sites_.emplace();
      for (Dwarf_Die site : unit_.call_sites()) {
        if (dwarf_hasattr(&site, kAllocTypeAttribute) == 0 || !Peeled(LinkOf(site, kAllocTypeAttribute))) continue;
        Dwarf_Attribute attribute;
        Dwarf_Addr address = 0;
        const unsigned name = dwarf_tag(&site) == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
        if (dwarf_formaddr(dwarf_attr(&site, name, &attribute), &address) == 0)
          (*typed_sites_)[address] = PlaceOf(site);
      }
    }
    const auto site = typed_sites_->find(call.return_address);
    return site != typed_sites_->end() ? std::optional(Evidence{Evidence::kAttribute, site->second}) : std::nullopt;
  }

  std::optional<Evidence> AllocatorAt(CodeUnit::Scope scope) const {
    const CodeUnit::Function& function = unit_.FunctionOf(scope);
    const std::string_view symbol = function.symbol != nullptr ? function.symbol : "";
    // g++ gives no linkage name to an allocator of a local type.
    if (symbol != "allocate" && symbol.find("8allocate") == std::string_view::npos) return std::nullopt;
    if (NameOfEntry(scope.entry) != "allocate" || !ReturnsPointer(scope)) return std::nullopt;
    // g++ may have folded it with another type's of that size. The container's own function around it is right.
    for (; scope.caller; scope = unit_.scopes()[*scope.caller]) {
      const CodeUnit::Scope& caller = unit_.scopes()[*scope.caller];
      const std::string_view name = NameOfEntry(caller.entry);
      const bool only_allocates = name == "allocate" || name.starts_with("_M_allocate") || name == "_M_get_node";
      if (!only_allocates || !ReturnsPointer(caller)) break;
    }
    const CodeUnit::Function& outer = unit_.FunctionOf(scope);
    const bool is_shared = IsSharedSymbol(outer.symbol);
    const EntryPlace place = PlaceOf(scope.entry);
    return Evidence{Evidence::kAllocator,
                    is_shared ? collector_.allocators_.try_emplace(outer.guid, place).first->second : place};
  }

  // An inlined constructor has the position of its `new`, or with clang that of the type after it. One that is called
  // gets the result as its first argument.
  void AddConstructors(const Call& call, const CallResult& result, std::vector<Evidence>& evidence) {
    if (inlined_.empty() && constructor_calls_.empty()) {
      for (const CodeUnit::Scope& scope : unit_.scopes()) {
        if (scope.caller) inlined_.emplace(*scope.caller, &scope);
      }
      for (const Call& other : calls_) {
        if (other.callee->symbol != nullptr && MayBeConstructor(other.callee->symbol->name)) {
          constructor_calls_[other.start] = other.callee;
        }
      }
    }
    for (auto [at, end] = inlined_.equal_range(call.scope); at != end; ++at) {
      const Position position = unit_.CallPositionOf(*at->second);
      const std::uint32_t distance = position.column - call.position.column;
      if (position.line_offset != call.position.line_offset || (distance != 0 && (!is_clang_ || distance != 4)))
        continue;
      evidence.push_back({Evidence::kConstructor, PlaceOf(at->second->entry)});
    }
    for (const CallResult::Step& step : result.steps) {
      const auto called = constructor_calls_.find(step.address);
      if (called == constructor_calls_.end() || (step.registers >> CallResult::kFirstArgument & 1) == 0) continue;
      for (const Guid name : called->second->names) evidence.push_back({Evidence::kCalledConstructor, {}, Bits(name)});
    }
  }

  void AddReceivers(const CodeUnit::Scope& function, const CallResult& result, std::vector<Evidence>& evidence) {
    if (variables_of_ != function.entry.addr) variables_.emplace(collector_.debug_info_, unit_.roots(), function.entry);
    variables_of_ = function.entry.addr;
    std::vector<std::pair<const void*, bool>> types;  // Inlined functions pass one pointer through many variables.
    for (const auto& [variable, offset] : variables_->ReceiversOf(result)) {
      const std::pair<const void*, bool> type(PointeeOf(LinkOf(variable, DW_AT_type))->addr,
                                              NameOfEntry(variable) == "this");
      if (types.size() == kMaxCandidates || (!offset && std::ranges::count(types, type) != 0)) continue;
      types.push_back(type);
      evidence.push_back({offset ? Evidence::kMember : Evidence::kReceiver, PlaceOf(variable), offset.value_or(0)});
    }
    if (result.is_returned && ReturnsPointer(function)) {
      evidence.push_back({Evidence::kReceiver, PlaceOf(function.entry)});
    }
  }

  TypeCollector& collector_;
  const std::uint32_t number_;
  const CodeUnit& unit_;
  const std::span<const Call> calls_;
  bool is_clang_ = false;
  // These are made on first need.
  std::optional<HashMap<std::uint64_t, EntryPlace>> typed_sites_;         // By return address.
  std::multimap<std::uint32_t, const CodeUnit::Scope*> inlined_;          // By the scope that has the call.
  HashMap<std::uint64_t, const MachineCode::Callee*> constructor_calls_;  // By address.
  std::optional<PointerVariables> variables_;
  const void* variables_of_ = nullptr;
};

void TypeCollector::AddUnit(std::size_t number, const CodeUnit& unit, std::span<const Call> calls) {
  UnitReader reader(*this, number, unit, calls);
  reader.NoteDefinitions();
  for (const Call& call : calls) reader.AddCall(call);
}

// Whether it is an allocator, or a small function that returns what one gave it.
bool TypeCollector::MayReturnBlock(const ElfSymbol& function, int depth) {
  if (const auto [known, is_new] = may_return_block_.try_emplace(&function, false); !is_new) return known->second;
  const bool is_cxx = IsCxxSymbol(function.name);
  bool may =
      AllocatorNamed(GuidOf(WithoutAllocToken(function.name))) || (!is_cxx && SoundsLikeAllocator(function.name));
  if (!may && function.size <= kMaxWrapperBytes && depth < kMaxWrapperDepth) {
    code_.ForEachExit({function.address, function.address + function.size},
                      [&](const Branch& exit, std::span<const ElfSymbol> names) {
                        if (may || !(names.empty() ? !is_cxx : MayReturnBlock(names[0], depth + 1))) return;
                        may = exit.is_call ? code_.ResultOf(exit.end).is_returned : !names.empty() || exit.follows_pop;
                      });
  }
  return may_return_block_[&function] = may;
}

UnitRoots TypeCollector::RootsOf(const EntryPlace& place) {
  const Dwarf_Die skeleton = debug_info_.Skeleton(place.unit);
  return place.is_split ? debug_info_.OpenUnit(place.unit) : UnitRoots{skeleton, skeleton};
}

Entry TypeCollector::EntryAt(const EntryPlace& place) {
  Dwarf_Die entry;
  return dwarf_offdie(dwarf_cu_getdwarf(RootsOf(place).contents.cu), place.offset, &entry) != nullptr ? entry : Entry();
}

std::shared_ptr<const DataType> TypeCollector::TypeBy(const Evidence& evidence, TypeReader& reader) {
  if (evidence.kind == Evidence::kCalledConstructor) {
    const auto callee = constructors_.find(Guid{evidence.number});
    return callee != constructors_.end() ? reader.Read(ConstructedBy(EntryAt(callee->second))) : nullptr;
  }
  const Entry entry = EntryAt(evidence.entry);
  if (evidence.kind == Evidence::kAttribute) return reader.Read(LinkOf(entry, kAllocTypeAttribute));
  if (evidence.kind == Evidence::kConstructor) return reader.Read(ConstructedBy(entry));
  Entry type = PointeeOf(LinkOf(entry, DW_AT_type));
  if (evidence.kind == Evidence::kMember) type = PointeeOf(reader.PointerAt(type, evidence.number));
  // A `this` counts even so, since the first to get a new block is that of its constructor.
  const bool may_be_derived =
      evidence.kind == Evidence::kMember || (evidence.kind == Evidence::kReceiver && NameOfEntry(entry) != "this");
  return may_be_derived && reader.IsPolymorphic(type) ? nullptr : reader.Read(type);
}

void TypeCollector::Finish(const std::function<void(Guid, TypedCall)>& visit) {
  const auto find_classes = [&](const char* name) {
    std::vector<Dwarf_Die> definitions;
    const auto known = name != nullptr ? classes_.find(std::hash<std::string_view>()(name)) : classes_.end();
    for (const ClassDefinition& one :
         known != classes_.end() ? std::span(known->second) : std::span<ClassDefinition>()) {
      if (const Entry definition = EntryAt(one.entry)) definitions.push_back(*definition);
    }
    return definitions;
  };
  TypeReader reader(find_classes, DeclaredFileOf);
  std::map<Evidence, std::shared_ptr<const DataType>> read;
  for (FoundCall& found : calls_) {
    std::vector<std::shared_ptr<const DataType>>& types = found.call.types;
    for (const Evidence& evidence : found.evidence) {
      const auto [known, is_new] = read.try_emplace(evidence);
      if (is_new) known->second = TypeBy(evidence, reader);
      const std::shared_ptr<const DataType>& type = known->second;
      // Without a size, nothing could refute a mere candidate.
      const bool is_certain = evidence.kind <= Evidence::kAllocator;
      if (type != nullptr && (is_certain || type->size != 0) && std::ranges::count(types, type) == 0)
        types.push_back(type);
    }
    if (found.call.is_returned || !types.empty()) visit(found.function, std::move(found.call));
  }
}

}  // namespace memprofd

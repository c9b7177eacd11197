#include "core/hints/hinted_code.h"

#include <dwarf.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "core/base/advice.h"
#include "core/base/vectors.h"
#include "core/binary/code_unit.h"
#include "core/binary/line_table.h"
#include "core/binary/machine_code.h"
#include "core/symbols/allocator.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

constexpr std::string_view kCloneMarker = ".memprof.";
// A stack that could be at more places than this is lost, until a later frame narrows it down.
constexpr std::size_t kMaxPlaces = 256;
constexpr Position kNoPosition{UINT32_MAX, 0};

// Calls that the optimiser has merged have no line, and any column.
std::uint64_t SiteKey(Guid function, Position position) {
  if (!IsInBody(position.line_offset)) position = kNoPosition;
  return hash_value(Frame{function, position.line_offset, position.column});
}

constexpr std::uint8_t BitOf(ActualHint hint) { return 1U << static_cast<unsigned>(hint); }

bool IsClone(const ElfSymbol& symbol) { return symbol.name.find(kCloneMarker) != std::string_view::npos; }

Guid OriginalOf(std::string_view clone) { return GuidOf(clone.substr(0, clone.find(kCloneMarker))); }

bool IsOperatorNew(const ElfSymbol& symbol) {
  return AllocatorNamed(GuidOf(WithoutAllocToken(symbol.name))) == Allocator::kNew;
}

}  // namespace

// Adds one binary.
class HintedCode::Reader {
 public:
  Reader(HintedCode& graph, DebugInfo& debug_info, std::span<const Guid> wanted_sorted)
      : graph_(graph), debug_info_(debug_info), wanted_(wanted_sorted), code_(debug_info.binary(), CheckedSymbols()) {
    if (!code_.is_readable()) {
      Fail(ErrorCode::kUnsupported, "{} has no machine code, as with a separate debug file; give the program itself",
           debug_info.binary().path());
    }
  }

  void AddUnit(const CodeUnit& unit) {
    guids_.clear();
    bool has_wanted = false;
    for (const CodeUnit::Function& function : unit.functions()) {
      const std::string_view symbol = function.symbol != nullptr ? function.symbol : "";
      guids_.push_back(symbol.find(kCloneMarker) == std::string_view::npos ? function.guid : OriginalOf(symbol));
      if (!std::ranges::binary_search(wanted_, guids_.back())) continue;
      graph_.functions_[guids_.back()] = IsStandardSymbol(symbol);
      has_wanted = true;
    }
    if (!has_wanted) return;
    const LineTable lines(debug_info_, unit.roots());
    scopes_.assign(unit.scopes().size(), std::nullopt);
    unit.innermost_scopes().ForEach([&](AddressRange range, std::uint32_t scope) {
      if (!graph_.functions_.contains(guids_[unit.scopes()[scope].function])) return;
      code_.ForEachExit(range, [&](const Branch& branch, std::span<const ElfSymbol> names) {
        const SourcePlace source = lines.At(branch.end - 1);
        AddCall(Within(unit, scope, source.line, source.column), branch, names);
      });
      if (clones_.empty()) return;
      ForEachAddressTaken(code_.CodeIn(range), range.begin, [&](std::uint64_t at, std::uint64_t target) {
        const auto clone = clones_.find(target);
        if (clone == clones_.end()) return;
        const SourcePlace source = lines.At(at);
        const CallPlace spot = Within(unit, scope, source.line, source.column);
        graph_.places_[spot.place].never_direct.push_back(clone->second);
      });
    });
  }

 private:
  struct CallPlace {
    std::uint32_t place = 0;
    bool is_original_entry = false;
  };

  std::vector<ElfSymbol> CheckedSymbols() {
    const ElfFile& binary = debug_info_.binary();
    if (binary.header().e_machine != EM_X86_64) {
      Fail(ErrorCode::kUnsupported, "{} is for another processor, and only x86-64 code can be read{}", binary.path(),
           Advice(NextStep::kGiveCompilerReport));
    }
    if (debug_info_.unit_count() == 0) Fail(ErrorCode::kUnsupported, "{}", debug_info_.Notes().front());
    std::vector<ElfSymbol> symbols = debug_info_.FunctionSymbols();
    if (!debug_info_.has_symbol_table()) {
      Fail(ErrorCode::kUnsupported, "{} has no symbol table; give the program as it was linked", binary.path());
    }
    if (std::ranges::count(symbols, "__memprof_init", &ElfSymbol::name) != 0) {
      Fail(ErrorCode::kUnsupported, "{} is built with -fmemory-profile, for recording{}", binary.path(),
           Advice(NextStep::kGiveOptimizedBuild));
    }
    for (const ElfSymbol& symbol : symbols) {
      if (IsClone(symbol)) clones_[symbol.address] = OriginalOf(symbol.name);
    }
    graph_.has_clones_ |= !clones_.empty();
    return symbols;
  }

  std::uint32_t PlaceUnder(HashMap<std::uint64_t, std::uint32_t>& known, std::uint64_t key) {
    const auto [found, is_new] = known.try_emplace(key, static_cast<std::uint32_t>(graph_.places_.size()));
    if (is_new) graph_.places_.emplace_back();
    return found->second;
  }

  // A function's entry, or the inlined call that the scope is. Scopes nest no deeper than CodeUnit reads them.
  CallPlace StartOf(const CodeUnit& unit, std::uint32_t index) {
    if (const std::optional<CallPlace>& known = scopes_[index]) return *known;
    CodeUnit::Scope scope = unit.scopes()[index];
    CallPlace start;
    if (scope.caller) {
      start = Within(unit, *scope.caller, NumberAttribute(scope.entry, DW_AT_call_line),
                     NumberAttribute(scope.entry, DW_AT_call_column));
    } else {
      const std::vector<AddressRange> ranges = debug_info_.RangesOf(scope.entry, unit.roots().skeleton);
      const std::uint64_t entry = ranges.empty() ? 0 : ranges.front().begin;
      start = {PlaceUnder(entries_, entry), std::ranges::none_of(code_.FunctionsAt(entry), IsClone)};
    }
    scopes_[index] = start;
    return start;
  }

  CallPlace Within(const CodeUnit& unit, std::uint32_t scope, std::uint32_t line, std::uint32_t column) {
    const CallPlace start = StartOf(unit, scope);
    const std::uint32_t function = unit.scopes()[scope].function;
    const Position position{line - unit.functions()[function].line, column};
    const std::uint64_t site = SiteKey(guids_[function], position);
    const std::size_t count = graph_.places_.size();
    const std::uint32_t place = PlaceUnder(graph_.children_, Mix(site, start.place));
    if (place == count) {
      graph_.places_[place].parent = start.place;
      graph_.places_[place].function = guids_[function];
      graph_.at_site_[site].push_back(place);
      if (start.is_original_entry) graph_.at_site_of_original_[site].push_back(place);
    }
    return {place};
  }

  void AddCall(CallPlace spot, const Branch& branch, std::span<const ElfSymbol> names) {
    const bool is_known = !names.empty() && names[0].address != 0;
    const std::uint32_t callee = is_known ? PlaceUnder(entries_, names[0].address) : 0;
    Place& place = graph_.places_[spot.place];
    if (is_known && std::ranges::count(place.callees, callee) == 0) place.callees.push_back(callee);
    place.may_leave |= !is_known;
    if (names.empty()) return;
    place.has_call = true;
    // A linker may have folded a hinted operator with a plain one.
    const auto takes_hint = [](const ElfSymbol& symbol) { return HintArgumentOf(symbol.name).has_value(); };
    auto allocator = std::ranges::find_if(names, takes_hint);
    if (allocator == names.end()) allocator = std::ranges::find_if(names, IsOperatorNew);
    if (allocator != names.end()) place.hints |= BitOf(HintPassedBy(branch, allocator->name));
  }

  ActualHint HintPassedBy(const Branch& call, std::string_view allocator) {
    const std::optional<std::size_t> argument = HintArgumentOf(allocator);
    if (!argument) return ActualHint::kNone;
    graph_.has_hints_ = true;
    if (!flow_.Contains(call.start)) flow_ = code_.FlowAround(call.start);
    const std::optional<std::uint8_t> value = flow_.ConstantArgument(call.start, *argument);
    return value ? HintWithValue(*value) : ActualHint::kUnknown;
  }

  HintedCode& graph_;
  DebugInfo& debug_info_;
  const std::span<const Guid> wanted_;
  HashMap<std::uint64_t, Guid> clones_;  // The original of each, by address.
  const MachineCode code_;
  HashMap<std::uint64_t, std::uint32_t> entries_;  // By address.
  FunctionFlow flow_{{}, 0};                       // Of the last function with a hint.
  // Of the present unit.
  std::vector<Guid> guids_;
  std::vector<std::optional<CallPlace>> scopes_;
};

HintedCode::HintedCode(std::span<const std::string> paths, std::span<const Guid> wanted_sorted,
                       const BinaryOptions& options, const std::stop_token& stop) {
  for (const std::string& path : paths) {
    MemoryBudget::Reservation reservation;
    DebugInfo debug_info(path, options.debug_dirs,
                         [&](std::uint64_t bytes) { reservation = options.Reserve(bytes, stop); });
    Reader reader(*this, debug_info, wanted_sorted);
    debug_info.ForEachUnit([&](std::size_t unit) {
      ThrowIfStopped(stop);
      reader.AddUnit(CodeUnit(debug_info, unit));
    });
    debug_info.RequireUnchanged();
    std::ranges::copy(debug_info.Notes(), std::back_inserter(notes_));
  }
}

void HintedCode::Enter(std::uint32_t from, std::uint64_t site, Places& to) const {
  const auto enter = [&](std::uint32_t start) {
    if (const auto child = children_.find(Mix(site, start)); child != children_.end()) to.push_back(child->second);
  };
  enter(from);
  std::ranges::for_each(places_[from].callees, enter);
}

void HintedCode::EnterFromMergedCalls(std::uint32_t beside, std::uint64_t site, Places& to) const {
  for (const Place* place = &places_[beside]; place->parent; place = &places_[*place->parent]) {
    const auto merged = children_.find(Mix(SiteKey(place->function, kNoPosition), *place->parent));
    if (merged != children_.end()) Enter(merged->second, site, to);
  }
}

void HintedCode::Follow(const Places& from, const Frame& frame, Places& to) const {
  const std::uint64_t site = SiteKey(frame.guid, {frame.line_offset, frame.column});
  const std::uint64_t merged = SiteKey(frame.guid, kNoPosition);
  const auto add_all = [&](const HashMap<std::uint64_t, Places>& lists, std::uint64_t key) {
    const auto found = lists.find(key);
    if (found == lists.end()) return;
    std::copy_n(found->second.begin(), std::min(found->second.size(), kMaxPlaces + 1), std::back_inserter(to));
  };
  to.clear();
  for (const std::uint32_t place : from) {
    // An indirect call that the link has made direct for this callee is still there for the others.
    const std::size_t count = to.size();
    if (!places_[place].may_leave || std::ranges::count(places_[place].never_direct, frame.guid) == 0) {
      Enter(place, site, to);
      if (to.size() == count) Enter(place, merged, to);
      if (to.size() > count) continue;
      // The direct one may have lost its line, so either can be the way.
      EnterFromMergedCalls(place, site, to);
    }
    if (places_[place].may_leave) add_all(at_site_of_original_, site);
  }
  if (to.empty()) {
    add_all(at_site_, site);
    add_all(at_site_, merged);
  }
  SortDistinct(to);
  if (to.size() > kMaxPlaces) to.clear();
}

ActualHint HintedCode::HintAt(const Places& places) const {
  unsigned hints = 0;
  for (const std::uint32_t index : places) {
    const Place& place = places_[index];
    hints |= place.hints != 0 ? place.hints : BitOf(place.has_call ? ActualHint::kNone : ActualHint::kUnknown);
  }
  return std::has_single_bit(hints) ? static_cast<ActualHint>(std::countr_zero(hints)) : ActualHint::kUnknown;
}

}  // namespace memprofd

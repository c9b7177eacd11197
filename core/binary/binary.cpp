#include "core/binary/binary.h"

#include <algorithm>

#include "core/base/vectors.h"
#include "core/binary/function_collector.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

// Only a few functions that the compiler makes up, such as __cxx_global_var_init, rightly have no line.
bool LacksFunctionLines(std::span<const FunctionSymbol> functions) {
  std::ptrdiff_t balance = 0;
  for (const FunctionSymbol& function : functions) {
    if (function.definitions.empty()) continue;
    if (function.definitions[0].line != 0) {
      --balance;
    } else if (!function.symbol.starts_with('_')) {
      ++balance;
    }
  }
  return balance > 0;
}

}  // namespace

void CheckBinary(const std::string& path) { const ElfFile file(path); }

BinarySymbols::BinarySymbols(std::string path, std::optional<std::span<const Guid>> wanted_sorted,
                             const BinaryOptions& options, const Progress& progress)
    : path_(std::move(path)) {
  constexpr std::string_view kStep = "reading symbols";
  progress.Advance(kStep, 0, 1);
  MemoryBudget::Reservation reservation;
  DebugInfo debug_info(path_, options.debug_dirs,
                       [&](std::uint64_t bytes) { reservation = options.Reserve(bytes, progress.stop); });
  const std::vector<ElfSymbol> symbols = debug_info.FunctionSymbols();
  is_stripped_ = !debug_info.has_symbol_table() && debug_info.unit_count() == 0;

  std::optional<MachineCode> code;
  if (debug_info.has_symbol_table() && debug_info.unit_count() > 0) code.emplace(debug_info.binary(), symbols);
  FunctionCollector collector(debug_info, wanted_sorted, code && code->is_readable() ? &*code : nullptr);
  debug_info.ForEachUnit([&](std::size_t unit) {
    const CodeUnit code_unit(debug_info, unit);
    compiled_files_.push_back(MainFileOf(code_unit.roots()));
    collector.AddUnit(unit, code_unit);
    progress.Advance(kStep, unit + 1, debug_info.unit_count());
  });
  for (const ElfSymbol& symbol : symbols) {
    is_instrumented_ |= symbol.name == "__memprof_init";
    if (symbol.address == 0) {
      if (!IsStandardSymbol(symbol.name)) imported_.push_back(GuidOf(symbol.name));
    } else if (!collector.is_complete()) {
      collector.AddName(symbol.name);
    }
  }
  SortDistinct(imported_);
  functions_ = std::move(collector).Finish();
  debug_info.RequireUnchanged();
  notes_ = debug_info.Notes();
}

SymbolTable BinarySymbols::SelectAll() const {
  std::vector<Guid> all;
  all.reserve(functions_.size());
  for (const CollectedFunction& collected : functions_) all.push_back(collected.function.guid);
  return Select(all);
}

SymbolTable BinarySymbols::Select(std::span<const Guid> wanted) const {
  std::vector<FunctionSymbol> functions;
  std::size_t from_symbol_table = 0;
  bool lacks_functions = is_stripped_;
  for (const Guid guid : wanted) {
    const auto found =
        std::ranges::lower_bound(functions_, guid, {}, [](const CollectedFunction& one) { return one.function.guid; });
    if (found == functions_.end() || found->function.guid != guid) {
      lacks_functions |= std::ranges::binary_search(imported_, guid);
      continue;
    }
    FunctionSymbol& function = functions.emplace_back(found->function);
    DemangledName demangled = Demangle(function.symbol, found->source_name);
    function.name = std::move(demangled.name);
    function.short_name = std::move(demangled.short_name);
    if (function.definitions.empty()) ++from_symbol_table;
  }
  std::vector<std::string> notes = notes_;
  if (from_symbol_table > 0) {
    notes.push_back(fmt::format("{}: {} names come from the symbol table, which has no lines and no inlined functions",
                                path_, from_symbol_table));
  }
  if (LacksFunctionLines(functions)) {
    notes.push_back(
        fmt::format("{} looks built with -gmlt but without -fdebug-info-for-profiling, which makes a profile lose "
                    "functions; add that flag and record again",
                    path_));
  }
  return SymbolTable(std::move(functions), std::move(notes), is_instrumented_ && lacks_functions, compiled_files_);
}

}  // namespace memprofd

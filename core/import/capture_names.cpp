#include "core/import/capture_names.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/text.h"
#include "core/base/vectors.h"
#include "core/binary/debug_file.h"
#include "core/binary/function_ranges.h"
#include "core/source/source_map.h"
#include "core/symbols/allocator.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

using Role = NamedAddress::Role;

constexpr std::array<std::string_view, 6> kStartUpLibraries = {"libc.so",      "ld-linux",  "libpthread.so",
                                                               "libstdc++.so", "libc++.so", "libc++abi.so"};
constexpr std::array<std::string_view, 5> kSanitizerLibraries = {"libclang_rt.", "libasan.so", "libtsan.so",
                                                                 "liblsan.so", "libhwasan.so"};
constexpr std::array<std::string_view, 10> kSanitizerSymbols = {
    "__interceptor_", "___interceptor_", "_ZN11__sanitizer", "_ZN9__memprof", "_ZL20memprof_thread_start",
    "_ZN6__asan",     "_ZN6__tsan",      "_ZN6__lsan",       "_ZN6__msan",    "__memprof_"};

bool StartsWithAny(std::string_view text, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

struct CaptureNames::Module {
  std::unique_ptr<ElfFile> file;  // Null if it cannot be read.
  std::optional<FunctionRanges> ranges;
  std::optional<Symbolizer> symbolizer;  // Only with DWARF.
  std::string dwarf_path;
  BinaryOptions options;
  bool is_instrumented = false;
  bool has_function_lines = false;
};

CaptureNames::CaptureNames(std::span<const CapturedModule> modules, const NamingOptions& options,
                           const Progress& progress)
    : captured_(modules), options_(options), progress_(progress), modules_(modules.size()) {}

CaptureNames::~CaptureNames() = default;

CaptureNames::Module& CaptureNames::Open(std::uint32_t module) {
  if (modules_[module]) return *modules_[module];
  Module& opened = *(modules_[module] = std::make_unique<Module>());
  const CapturedModule& captured = captured_[module];
  // A run cannot be repeated, so a module that cannot be read costs only its names.
  try {
    if (!captured.is_recorder) OpenFiles(captured, opened);
  } catch (const Error& error) {
    opened.symbolizer.reset();
    warnings_.push_back(fmt::format("the frames in {} lack names or lines: {}", captured.path, error.what()));
  }
  return opened;
}

void CaptureNames::OpenFiles(const CapturedModule& captured, Module& module) {
  if (captured.readable_path.empty()) {
    // The vDSO has a name, but no file.
    if (!captured.path.starts_with('/')) return;
    Fail(ErrorCode::kUnavailable, "it could not be read, or was overwritten during the run");
  }
  module.file = std::make_unique<ElfFile>(captured.readable_path);
  module.ranges.emplace(*module.file);
  module.is_instrumented = module.ranges->Mentions("__memprof_init");
  module.options = options_.binary_options;
  // With the C library's debug file, every recording would take as long as reading that does.
  if (!captured.is_program && IsSystemFile(captured.path, options_.system_prefixes)) {
    std::erase(module.options.debug_dirs, kSystemDebugDir);
  }
  if (HasDwarf(*module.file) || FindDebugFile(*module.file, module.options.debug_dirs)) {
    module.dwarf_path = captured.readable_path;
  }
  for (const std::string& path : options_.binaries) {
    const ElfFile given(path);
    if (!module.dwarf_path.empty() || given.build_id().empty() || given.build_id() != module.file->build_id()) continue;
    if (HasDwarf(given)) module.dwarf_path = path;
  }
  if (!module.dwarf_path.empty()) module.symbolizer.emplace(module.dwarf_path, module.options, [](std::uint64_t) {});
}

NamedAddress CaptureNames::Describe(const CapturedCall& call) {
  if (call.module == CapturedCall::kNoModule) {
    return {.role = Role::kStartUp, .module = call.module, .steps = {{Intern({{.symbol = "(unknown code)"}})}}};
  }
  const CapturedModule& captured = captured_[call.module];
  const std::string_view module_name = FileNameOf(captured.path);
  Module& module = Open(call.module);
  const FunctionRanges::Function range =
      module.ranges ? module.ranges->At(call.address) : FunctionRanges::Function{call.address};
  NamedAddress named{.module = call.module};
  if (captured.is_recorder || StartsWithAny(module_name, kSanitizerLibraries) ||
      std::ranges::any_of(range.names,
                          [](const ElfSymbol& one) { return StartsWithAny(one.name, kSanitizerSymbols); })) {
    named.role = Role::kTooling;
  } else if (std::ranges::any_of(range.names,
                                 [](const ElfSymbol& one) { return AllocatorNamed(GuidOf(one.name)).has_value(); })) {
    named.role = Role::kAllocator;
  }

  const InlineChain chain = module.symbolizer ? module.symbolizer->Symbolize(call.address, true) : InlineChain();
  module.has_function_lines |= chain.has_function_line;
  // In a module with DWARF, what lacks it was built apart, as a static library is.
  named.is_instrumented = module.is_instrumented && (!chain.frames.empty() || !module.symbolizer);
  for (std::size_t i = 0; i < chain.frames.size(); ++i) {
    const auto& [symbol, definition, source_name, unit] = chain.functions[i];
    // A program's own `operator new` may have been inlined into its caller.
    if (named.steps.empty() && chain.frames[i].is_inline && AllocatorNamed(chain.frames[i].guid)) continue;
    const Function function{.symbol = {.symbol = symbol, .definitions = {definition}},
                            .source_name = source_name,
                            .module = call.module,
                            .has_dwarf = true,
                            .is_instrumented = named.is_instrumented};
    named.steps.push_back({Intern(function, unit), chain.frames[i].line_offset, chain.frames[i].column});
  }
  if (!named.steps.empty()) return named;

  const bool is_entry = module.file && captured.is_program && range.start == module.file->header().e_entry;
  if (named.role == Role::kOrdinary && (is_entry || StartsWithAny(module_name, kStartUpLibraries))) {
    named.role = Role::kStartUp;
  }
  std::string symbol =
      range.names.empty() ? fmt::format("{}+{:#x}", module_name, range.start) : std::string(range.names[0].name);
  named.steps.push_back({Intern({.symbol = {.symbol = std::move(symbol), .definitions = {{captured.path}}},
                                 .module = call.module,
                                 .start = range.start})});
  return named;
}

std::uint32_t CaptureNames::Intern(Function function, std::string_view unit) {
  const FunctionSymbol& symbol = function.symbol;
  std::string place;
  if (!function.is_instrumented && !symbol.definitions.empty() && !IsSharedSymbol(symbol.symbol)) {
    place = fmt::format("{}{};{};{};{:x}", symbol.definitions[0].file, unit, function.source_name.scope,
                        symbol.definitions[0].line, function.start);
  } else if (!function.has_dwarf) {
    place = "without DWARF";  // Its frames have no lines, so it cannot be one with a copy whose frames have.
  }
  const auto [known, is_new] = by_name_[symbol.symbol].try_emplace(std::move(place), functions_.size());
  if (is_new) functions_.push_back(std::move(function));
  return known->second;
}

void CaptureNames::AssignGuids() {
  for (const auto& [name, namesakes] : by_name_) {
    // The line is left out of the GUID where it can be, so that the GUID outlasts an edit.
    std::map<std::string, int> uses;
    for (const auto& [place, index] : namesakes) {
      Function& function = functions_[index];
      function.symbol.guid = GuidOf(name);
      if (namesakes.size() == 1 || place.empty()) continue;
      const std::string qualified =
          fmt::format("{};{}{}", FileNameOf(function.symbol.file()), function.source_name.scope, name);
      const int earlier = uses[qualified]++;
      function.symbol.guid = GuidOf(earlier == 0 ? qualified : fmt::format("{};{}", earlier, qualified));
    }
  }
}

const AddressChain& CaptureNames::ChainOf(NamedAddress& address, StackPool& pool) {
  if (!address.chain.frames.empty()) return address.chain;
  address.chain.number = chain_count_++;
  for (const NamedAddress::Step& step : address.steps) {
    functions_[step.function].is_used = true;
    const bool is_inline = &step != &address.steps.back();
    address.chain.frames.push_back(
        pool.Intern(Frame{functions_[step.function].symbol.guid, step.line_offset, step.column, is_inline}));
  }
  return address.chain;
}

// The positions, calls and checksums take a pass over all of a module's DWARF.
void CaptureNames::AddDebugDetails(std::uint32_t module) {
  const auto is_wanted = [&](const Function& one) { return one.is_used && one.has_dwarf && one.module == module; };
  std::vector<Guid> wanted;
  for (const Function& function : functions_) {
    if (is_wanted(function)) wanted.push_back(GuidOf(function.symbol.symbol));
  }
  if (wanted.empty()) return;
  SortDistinct(wanted);
  Module& opened = *modules_[module];
  opened.symbolizer.reset();
  const SymbolTable table = BinarySymbols(opened.dwarf_path, wanted, opened.options, progress_).Select(wanted);
  warnings_.insert(warnings_.end(), table.notes().begin(), table.notes().end());
  if (opened.is_instrumented && !opened.has_function_lines)
    warnings_.push_back(NoFunctionLinesNote(captured_[module].path));
  for (Function& function : functions_) {
    const FunctionSymbol* const found = is_wanted(function) ? table.Find(GuidOf(function.symbol.symbol)) : nullptr;
    if (found == nullptr) continue;
    FunctionSymbol whole = *found;
    whole.guid = function.symbol.guid;
    // The compiler takes the instrumented functions of one name for one, so those stay ambiguous.
    if (whole.is_ambiguous() && !function.is_instrumented) {
      whole = {.guid = whole.guid,
               .symbol = whole.symbol,
               .definitions = function.symbol.definitions,
               .typed_calls = whole.typed_calls};
    }
    function.symbol = std::move(whole);
  }
}

SymbolTable CaptureNames::TakeSymbols() {
  for (std::uint32_t module = 0; module < modules_.size(); ++module) {
    try {
      AddDebugDetails(module);
    } catch (const Error& error) {
      warnings_.emplace_back(error.what());
    }
  }
  std::vector<FunctionSymbol> symbols;
  for (Function& function : functions_) {
    if (!function.is_used) continue;
    FunctionSymbol& symbol = symbols.emplace_back(std::move(function.symbol));
    // g++ gives no linkage name to what is local to a file, such as a lambda.
    const SourceName& source = function.source_name;
    if (!function.is_instrumented && !source.scope.empty() && source.own == symbol.symbol) {
      symbol.name = source.scope + source.own;
      symbol.short_name = SplitName(symbol.name + "()").short_name;
    } else if (symbol.name.empty()) {
      DemangledName demangled = Demangle(symbol.symbol, source);
      symbol.name = std::move(demangled.name);
      symbol.short_name = std::move(demangled.short_name);
    }
  }
  return SymbolTable(std::move(symbols));
}

std::vector<std::string> CaptureNames::DescribedBinaries() const {
  std::vector<std::string> paths;
  for (const std::unique_ptr<Module>& module : modules_) {
    if (module && !module->dwarf_path.empty()) paths.push_back(module->dwarf_path);
  }
  return paths;
}

}  // namespace memprofd

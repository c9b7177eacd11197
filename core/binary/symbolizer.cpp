#include "core/binary/symbolizer.h"

#include <dwarf.h>

#include <algorithm>
#include <optional>

#include "core/binary/x86_code.h"

namespace memprofd {

std::string NoFunctionLinesNote(std::string_view path) {
  return fmt::format(
      "no function of {} states its line, so the compiler cannot match this profile; -gmlt needs "
      "-fdebug-info-for-profiling",
      path);
}

Symbolizer::Symbolizer(const std::string& path, const BinaryOptions& options,
                       const std::function<void(std::uint64_t)>& admit)
    : debug_info_(path, options.debug_dirs, admit) {
  // GNU ld points every unit's copy of an inline function at the one that it kept, and LLVM takes the first unit.
  for (auto unit = static_cast<std::uint32_t>(debug_info_.unit_count()); unit-- > 0;) {
    debug_info_.TryUnit([&] {
      Dwarf_Die root = debug_info_.Skeleton(unit);
      for (const AddressRange range : debug_info_.RangesOf(root, root)) unit_numbers_.Assign(range, unit);
    });
  }
  units_.resize(debug_info_.unit_count());
  const ElfFile& binary = debug_info_.binary();
  for (const ElfFile::Section& section : binary.sections()) {
    if (!section.is_code() || binary.header().e_machine != EM_X86_64) continue;
    code_.emplace_back(section.header.sh_addr, binary.BytesOf(section));
  }
  // All sections have been read by now, so later changes to the file do not matter.
  debug_info_.RequireUnchanged();
}

bool Symbolizer::MayEndCall(std::uint64_t address) const {
  constexpr std::uint64_t kLongestCall = 7;
  for (const auto& [start, bytes] : code_) {
    if (address - start >= bytes.size()) continue;
    const std::uint64_t length = std::min(address - start + 1, kLongestCall);
    return EndsWithCall(bytes.substr(address - start + 1 - length, length));
  }
  return code_.empty();
}

InlineChain Symbolizer::Symbolize(std::uint64_t address, bool wants_functions) {
  const std::optional<std::uint32_t> number = unit_numbers_.Find(address);
  if (!number) return {};
  auto& slot = units_[*number];
  if (!slot) {
    slot.emplace();
    debug_info_.TryUnit([&] { slot = std::make_unique<IndexedUnit>(debug_info_, *number); });
  }
  const IndexedUnit* const unit = slot->get();
  if (unit == nullptr) return {};
  const CodeUnit& code = unit->code;
  std::optional<std::uint32_t> next = code.innermost_scopes().Find(address);
  if (!next || code.FunctionOf(code.scopes()[*next]).symbol == nullptr) return {};

  SourcePlace place = unit->lines.At(address);
  InlineChain chain{.has_function_line = code.FunctionOf(code.scopes()[*next]).line != 0,
                    .file = unit->lines.FullPath(place.file)};
  while (next) {
    CodeUnit::Scope scope = code.scopes()[*next];
    CodeUnit::Function function = code.functions()[scope.function];
    next = scope.caller;
    chain.frames.push_back({function.guid, place.line - function.line, place.column, next.has_value()});
    if (wants_functions) {
      chain.functions.push_back({function.symbol != nullptr ? function.symbol : kNamelessFunction,
                                 {unit->lines.FileAttribute(function.entry, DW_AT_decl_file), function.line},
                                 code.SourceNameOf(function.entry)});
      if (chain.functions.back().definition.file.empty()) chain.functions.back().unit = MainFileOf(code.roots());
    }
    place.line = NumberAttribute(scope.entry, DW_AT_call_line);
    place.column = NumberAttribute(scope.entry, DW_AT_call_column);
  }
  return chain;
}

}  // namespace memprofd

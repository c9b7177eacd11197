#include "core/binary/machine_code.h"

#include <algorithm>
#include <tuple>

#include "core/base/vectors.h"
#include "core/symbols/allocator.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kPltEntryBytes = 16;
constexpr std::uint64_t kPltAlignment = 8;
// A linker that folds identical code can give one function thousands of names.
constexpr std::size_t kMaxCalleeNames = 8;

// DWARF knows "f.cold" and "f.specialized.1" as "f". The suffix of -funique-internal-linkage-names is part of a name.
std::string_view WithoutCloneSuffix(std::string_view name) {
  constexpr std::string_view kUnique = ".__uniq.";
  const std::size_t unique = name.find(kUnique);
  return name.substr(0, name.find_first_of(".@", unique == std::string_view::npos ? 1 : unique + kUnique.size()));
}

bool IsIndirectThunk(std::string_view name) {
  return name.starts_with("__x86_indirect_thunk") || name.starts_with("__llvm_retpoline");
}

}  // namespace

MachineCode::MachineCode(const ElfFile& binary, std::span<const ElfSymbol> symbols) {
  if (binary.header().e_machine != EM_X86_64) return;
  for (const ElfFile::Section& section : binary.sections()) {
    if (!section.is_code()) continue;
    sections_.push_back({section.header.sh_addr, binary.BytesOf(section), section.name.starts_with(".plt")});
  }
  if (sections_.empty()) return;
  std::ranges::sort(sections_, {}, &Code::address);
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.address != 0) functions_.push_back(symbol);
  }
  const auto key = [](const ElfSymbol& symbol) { return std::tie(symbol.address, symbol.name); };
  std::ranges::sort(functions_, {}, key);
  functions_.erase(std::ranges::unique(functions_, {}, key).begin(), functions_.end());
  for (const ElfFile::Section& section : binary.sections()) {
    if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) != 0) ReadSlots(binary, section);
  }
}

// Only the GOT counts: a pointer anywhere else is a variable, which the program may change.
void MachineCode::ReadSlots(const ElfFile& binary, const ElfFile::Section& relocations) {
  Elf_Scn* const table = elf_getscn(binary.get(), relocations.header.sh_link);
  GElf_Shdr table_header{};
  gelf_getshdr(table, &table_header);
  Elf_Data* const symbols = elf_getdata(table, nullptr);
  Elf_Data* const data = elf_getdata(relocations.handle, nullptr);
  const ElfFile::Section* const got = binary.FindSection(".got");
  GElf_Rela relocation;
  for (int index = 0; gelf_getrela(data, index, &relocation) != nullptr; ++index) {
    const auto type = GELF_R_TYPE(relocation.r_info);
    GElf_Sym symbol;
    if (type == R_X86_64_RELATIVE) {
      if (got == nullptr || relocation.r_offset - got->header.sh_addr >= got->header.sh_size) continue;
      slots_[relocation.r_offset] = {.address = static_cast<std::uint64_t>(relocation.r_addend)};
    } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
               gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) != nullptr) {
      const char* const name = elf_strptr(binary.get(), table_header.sh_link, symbol.st_name);
      if (name != nullptr) slots_[relocation.r_offset] = {name, symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value};
    }
  }
}

std::string_view MachineCode::CodeIn(AddressRange range) const {
  const auto after = std::ranges::upper_bound(sections_, range.begin, {}, &Code::address);
  if (after == sections_.begin()) return {};
  const Code& code = after[-1];
  return code.bytes.substr(std::min<std::uint64_t>(range.begin - code.address, code.bytes.size()),
                           range.end - range.begin);
}

std::span<const ElfSymbol> MachineCode::FunctionsAt(std::uint64_t address) const {
  return std::ranges::equal_range(functions_, address, {}, &ElfSymbol::address);
}

AddressRange MachineCode::FunctionAround(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &ElfSymbol::address);
  return after == functions_.begin() ? AddressRange{}
                                     : AddressRange{after[-1].address, after[-1].address + after[-1].size};
}

FunctionFlow MachineCode::FlowAround(std::uint64_t address) const {
  const AddressRange function = FunctionAround(address);
  return {CodeIn(function), function.begin};
}

CallResult MachineCode::ResultOf(std::uint64_t return_address, bool may_skip_cookie) const {
  const AddressRange function = FunctionAround(return_address - 1);
  return FollowResult(CodeIn(function), function.begin, return_address, may_skip_cookie);
}

std::span<const ElfSymbol> MachineCode::TargetOf(const Branch& branch) const {
  if (branch.operand == Branch::Operand::kComputed) return {};
  if (branch.operand == Branch::Operand::kSlot) {
    const auto slot = slots_.find(branch.target);
    if (slot == slots_.end()) return {};
    const std::span<const ElfSymbol> defined = FunctionsAt(slot->second.address);
    return defined.empty() && !slot->second.name.empty() ? std::span(&slot->second, 1) : defined;
  }
  const std::string_view start = CodeIn({branch.target, branch.target + kPltEntryBytes});
  if (start.empty()) return {};
  if (!std::ranges::upper_bound(sections_, branch.target, {}, &Code::address)[-1].is_plt) {
    return FunctionsAt(branch.target);
  }
  if (branch.target % kPltAlignment != 0) return {};
  // Each linker puts something else before an entry's jump.
  BranchDecoder entry(start, branch.target);
  while (const std::optional<Branch> jump = entry.Next()) {
    if (!jump->is_call && jump->operand == Branch::Operand::kSlot) return TargetOf(*jump);
  }
  return {};
}

const MachineCode::Callee& MachineCode::CalleeOf(std::span<const ElfSymbol> names) {
  const auto [found, is_new] = callees_.try_emplace(names.empty() ? nullptr : names.data());
  Callee& callee = found->second;
  if (!is_new) return callee;
  if (names.empty()) return callee = {{Guid{}}, CallKind::kIndirect};
  for (const ElfSymbol& symbol : names.first(std::min(names.size(), kMaxCalleeNames))) {
    const Guid guid = GuidOf(WithoutAllocToken(WithoutCloneSuffix(symbol.name)));
    // The runtime's allocators have aliases, and are a jump to its interceptor.
    if (AllocatorNamed(guid)) return callee = {{guid}, CallKind::kDirect, &symbol};
    callee.names.insert(callee.names.end(), {guid, GuidOf(symbol.name)});
  }
  SortDistinct(callee.names);
  callee.symbol = names.data();
  if (names.size() > kMaxCalleeNames || MayJumpOn(names[0])) callee.kind = CallKind::kForwarding;
  return callee;
}

bool MachineCode::MayJumpOn(const ElfSymbol& function) const {
  BranchDecoder decoder(CodeIn({function.address, function.address + function.size}), function.address);
  while (const std::optional<Branch> jump = decoder.Next()) {
    if (jump->is_call) continue;
    if (jump->operand == Branch::Operand::kComputed) {
      if (jump->follows_pop) return true;
    } else if (jump->target - function.address >= function.size && !TargetOf(*jump).empty()) {
      return true;
    }
  }
  return false;
}

void MachineCode::ForEachCall(AddressRange range, const VisitCall& visit) {
  ForEachExit(range, [&](const Branch& branch, std::span<const ElfSymbol> names) {
    if (branch.is_call) visit(branch, CalleeOf(names));
  });
}

void MachineCode::ForEachExit(AddressRange range,
                              const std::function<void(const Branch&, std::span<const ElfSymbol>)>& visit) const {
  BranchDecoder decoder(CodeIn(range), range.begin);
  while (const std::optional<Branch> branch = decoder.Next()) {
    if (const std::span<const ElfSymbol> names = TargetOf(*branch); !names.empty()) {
      visit(*branch, IsIndirectThunk(names[0].name) ? names.first(0) : names);
    } else if (branch->operand != Branch::Operand::kRelative) {
      visit(*branch, {});
    }
  }
}

}  // namespace memprofd

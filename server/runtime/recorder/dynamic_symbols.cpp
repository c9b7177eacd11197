#include "server/runtime/recorder/dynamic_symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <span>

#include "server/runtime/recorder/protocol.h"

namespace memprofd::recorder {
namespace {

std::uint64_t DynamicValue(const link_map* module, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = module->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// The loader adds the load bias to these, except where it cannot write them, as in the vDSO.
template <typename T>
T* DynamicTable(const link_map* module, Elf64_Sxword tag) {
  const Address value = DynamicValue(module, tag);
  return PointerAt<T>(value != 0 && value < module->l_addr ? value + module->l_addr : value);
}

// Of several versions, the default one.
Elf64_Sym* FindExportEntry(const link_map* module, std::string_view name) {
  constexpr Elf64_Half kOlderVersion = 0x8000;
  auto* const symbols = DynamicTable<Elf64_Sym>(module, DT_SYMTAB);
  const auto* const names = DynamicTable<const char>(module, DT_STRTAB);
  const auto* const versions = DynamicTable<const Elf64_Half>(module, DT_VERSYM);
  const auto is_wanted = [&](std::uint32_t index) {
    return symbols[index].st_shndx != SHN_UNDEF && name == names + symbols[index].st_name &&
           (versions == nullptr || (versions[index] & kOlderVersion) == 0);
  };
  if (const auto* const table = DynamicTable<const std::uint32_t>(module, DT_GNU_HASH)) {
    std::uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
    const std::uint32_t bucket_count = table[0];
    const std::uint32_t first_index = table[1];
    const std::uint32_t* const buckets = table + 4 + 2 * table[2];
    const std::uint32_t* const hashes = buckets + bucket_count;
    for (std::uint32_t index = bucket_count == 0 ? 0 : buckets[hash % bucket_count]; index != 0; ++index) {
      if ((hashes[index - first_index] | 1) == (hash | 1) && is_wanted(index)) return symbols + index;
      if ((hashes[index - first_index] & 1) != 0) break;
    }
  } else if (const auto* const old_table = DynamicTable<const std::uint32_t>(module, DT_HASH)) {
    for (std::uint32_t index = 1; index < old_table[1]; ++index) {
      if (is_wanted(index)) return symbols + index;
    }
  }
  return nullptr;
}

Symbol FindExportFrom(const link_map* module, std::string_view name) {
  for (; module != nullptr; module = module->l_next) {
    if (const Symbol symbol = FindExport(module, name)) return symbol;
  }
  return {};
}

// The protection that the loader gave the page of an address.
int ProtectionAt(Address address) {
  struct Search {
    Address address;
    int protection;
  } search{address, PROT_READ};
  libc.dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
        auto& [wanted, protection] = *static_cast<Search*>(data);
        // PT_GNU_RELRO follows the PT_LOAD of which it is a part, and covers whole pages only.
        for (const Elf64_Phdr& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          const Address begin = module->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD && AddressRange{begin, begin + segment.p_memsz}.Contains(wanted)) {
            protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
          }
          const AddressRange pages{begin & -kPageBytes, (begin + segment.p_memsz) & -kPageBytes};
          if (segment.p_type == PT_GNU_RELRO && pages.Contains(wanted)) protection = PROT_READ;
        }
        return 0;
      },
      &search);
  return search.protection;
}

template <typename T>
void Overwrite(T* place, T value) {
  const Address page = AddressOf(place) & -kPageBytes;
  const int protection = ProtectionAt(AddressOf(place));
  if (SystemCall(SYS_mprotect, page, kPageBytes, protection | PROT_WRITE) != 0) return;
  *place = value;
  SystemCall(SYS_mprotect, page, kPageBytes, protection);
}

void FindInSymbolTable(std::string_view file, std::initializer_list<WantedSymbol> wanted) {
  const auto has = [&](std::uint64_t offset, std::uint64_t bytes) {
    return offset <= file.size() && bytes <= file.size() - offset;
  };
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file.data());
  if (!has(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))) return;
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(file.data() + header.e_shoff), header.e_shnum);
  const link_map* const program = ProgramModule();
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const Elf64_Shdr& names = sections[table.sh_link];
    if (!has(table.sh_offset, table.sh_size) || !has(names.sh_offset, names.sh_size)) continue;
    const auto* const first = reinterpret_cast<const Elf64_Sym*>(file.data() + table.sh_offset);
    for (const Elf64_Sym& symbol : std::span(first, table.sh_size / sizeof(Elf64_Sym))) {
      for (const auto& [name, found] : wanted) {
        if (*found || symbol.st_shndx == SHN_UNDEF || symbol.st_name + name.size() >= names.sh_size) continue;
        const char* const own = file.data() + names.sh_offset + symbol.st_name;
        if (own[name.size()] != '\0' || name != std::string_view(own, name.size())) continue;
        *found = {program, program->l_addr + symbol.st_value, symbol.st_size};
      }
    }
  }
}

}  // namespace

const link_map* ModuleAt(Address address) {
  dl_find_object found;
  return _dl_find_object(PointerAt<void>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

const link_map* RecorderModule() { return ModuleAt(AddressOf(&libc)); }
const link_map* LibcModule() { return ModuleAt(reinterpret_cast<Address>(&gnu_get_libc_version)); }

const link_map* ProgramModule() {
  const link_map* module = RecorderModule();
  while (module->l_prev != nullptr) module = module->l_prev;
  return module;
}

Symbol FindExport(const link_map* module, std::string_view name) {
  const Elf64_Sym* const entry = FindExportEntry(module, name);
  if (entry == nullptr) return {};
  Address address = module->l_addr + entry->st_value;
  if (ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC) address = PointerAt<Address()>(address)();
  return {module, address, entry->st_size};
}

Symbol FindFirstExport(std::string_view name) { return FindExportFrom(ProgramModule(), name); }
Symbol FindNextExport(std::string_view name) { return FindExportFrom(RecorderModule()->l_next, name); }

void FindInProgramFile(std::initializer_list<WantedSymbol> wanted) {
  const long file = SystemCall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const long size = SystemCall(SYS_lseek, file, 0, SEEK_END);
  const long bytes = SystemCall(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
  SystemCall(SYS_close, file);
  if (bytes < 0) return;
  FindInSymbolTable({PointerAt<const char>(bytes), static_cast<std::size_t>(size)}, wanted);
  SystemCall(SYS_munmap, bytes, size);
}

void RedirectExport(const link_map* module, std::string_view name, Address replacement) {
  Elf64_Sym* const entry = FindExportEntry(module, name);
  if (entry == nullptr || ELF64_ST_TYPE(entry->st_info) != STT_FUNC) return;
  Overwrite(&entry->st_value, replacement - module->l_addr);
}

void RedirectReferences(std::string_view name, Address original, Address replacement) {
  for (const link_map* module = ProgramModule(); module != nullptr; module = module->l_next) {
    const auto* const symbols = DynamicTable<const Elf64_Sym>(module, DT_SYMTAB);
    const auto* const names = DynamicTable<const char>(module, DT_STRTAB);
    const auto redirect = [&](Elf64_Sxword table, Elf64_Sxword size) {
      const std::uint64_t count = DynamicValue(module, size) / sizeof(Elf64_Rela);
      for (const Elf64_Rela& reference : std::span(DynamicTable<const Elf64_Rela>(module, table), count)) {
        const auto type = ELF64_R_TYPE(reference.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
        auto* const slot = PointerAt<Address>(module->l_addr + reference.r_offset);
        if (*slot == original && name == names + symbols[ELF64_R_SYM(reference.r_info)].st_name) {
          Overwrite(slot, replacement);
        }
      }
    };
    redirect(DT_RELA, DT_RELASZ);
    redirect(DT_JMPREL, DT_PLTRELSZ);
  }
}

void DisableFunction(Address function) {
  constexpr std::uint8_t kReturnInstruction = 0xc3;
  Overwrite(PointerAt<std::uint8_t>(function), kReturnInstruction);
}

void ReplaceFunction(Address function, Address replacement) {
  std::array<std::uint8_t, 12> code = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};  // movabs $0,%rax; jmp *%rax
  __builtin_memcpy(&code[2], &replacement, sizeof replacement);
  Overwrite(PointerAt<decltype(code)>(function), code);
}

}  // namespace memprofd::recorder

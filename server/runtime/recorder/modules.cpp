#include "server/runtime/recorder/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <span>

#include "server/runtime/recorder/dynamic_symbols.h"

namespace memprofd::recorder {
namespace {

using Path = std::array<char, kMaxTextBytes>;

// The loader's lock, which `dl_iterate_phdr` holds, guards these.
struct {
  std::uint64_t loads;
  std::uint64_t unloads;
  std::uint32_t count;
  Path program_path;
  Path scratch;
} sent;

// `record` has another working directory.
std::string_view WholePath(std::string_view name, Path& buffer) {
  const bool is_relative = !name.starts_with('/') && std::ranges::count(name, '/') > 0;
  const long folder_bytes = is_relative ? std::max(SystemCall(SYS_getcwd, buffer.data(), buffer.size()), 0L) : 0;
  if (folder_bytes + name.size() >= buffer.size()) return name;
  if (folder_bytes > 0) buffer[folder_bytes - 1] = '/';
  __builtin_memcpy(buffer.data() + folder_bytes, name.data(), name.size());
  return {buffer.data(), folder_bytes + name.size()};
}

std::string_view BuildIdIn(const Elf64_Phdr& notes, Address load_bias) {
  const auto aligned = [&](std::uint64_t bytes) { return (bytes + notes.p_align - 1) & -notes.p_align; };
  for (std::uint64_t at = 0; notes.p_align >= 4 && at + sizeof(Elf64_Nhdr) <= notes.p_memsz;) {
    const Address start = load_bias + notes.p_vaddr + at;
    const Elf64_Nhdr& note = *PointerAt<const Elf64_Nhdr>(start);
    const std::uint64_t head_bytes = aligned(sizeof note + note.n_namesz);
    const std::string_view owner(PointerAt<const char>(start + sizeof note), note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      return {PointerAt<const char>(start + head_bytes), note.n_descsz};
    }
    at += head_bytes + aligned(note.n_descsz);
  }
  return {};
}

void SendModule(Writer& writer, const dl_phdr_info& module, bool is_program) {
  AddressRange range{.begin = UINT64_MAX};
  std::string_view build_id;
  for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type == PT_NOTE && build_id.empty()) build_id = BuildIdIn(segment, module.dlpi_addr);
    if (segment.p_type != PT_LOAD) continue;
    range.begin = std::min(range.begin, module.dlpi_addr + segment.p_vaddr);
    range.end = std::max(range.end, module.dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  std::array<std::uint64_t, kBuildIdWords> id{};
  const std::uint64_t id_bytes = std::min(build_id.size(), sizeof id);
  __builtin_memcpy(id.data(), build_id.data(), id_bytes);
  writer.Send(EventKind::kModule, {module.dlpi_addr, range.begin, range.end, id_bytes, id[0], id[1], id[2], id[3]},
              is_program ? sent.program_path.data() : WholePath(module.dlpi_name, sent.scratch),
              (is_program ? kIsProgram : 0) | (range.Contains(AddressOf(&sent)) ? kIsRecorder : 0));
}

// Runs `visit(module)`, which gives true to stop, under the loader's lock. That lock may be taken again.
template <typename Visit>
void ForEachModule(Visit visit) {
  libc.dl_iterate_phdr([](dl_phdr_info* module, std::size_t /*size*/,
                          void* data) { return (*static_cast<Visit*>(data))(*module) ? 1 : 0; },
                       &visit);
}

}  // namespace

AddressRange loader_code;

void SendFirstModules(Writer& writer, const char* first_argument) {
  dl_find_object loader;
  if (_dl_find_object(PointerAt<void>(_r_debug.r_ldbase), &loader) == 0) {
    loader_code = {AddressOf(loader.dlfo_map_start), AddressOf(loader.dlfo_map_end)};
  }
  // Where the loader was run as a command, it is the process's file, and has made the program the first argument.
  const bool is_run_by_loader = getauxval(AT_BASE) == 0;
  Path& path = sent.program_path;
  if (is_run_by_loader || SystemCall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path.data(), path.size() - 1) < 0) {
    WholePath(is_run_by_loader ? first_argument : PointerAt<const char>(getauxval(AT_EXECFN)), path);
  }
  SendAllModules(writer);
}

void SendAllModules(Writer& writer) {
  sent.loads = sent.count = 0;
  SendChangedModules(writer);
}

void SendChangedModules(Writer& writer) {
  bool has_changed = false;
  ForEachModule([&](const dl_phdr_info& first) {
    const bool has_unloaded = first.dlpi_subs != sent.unloads;
    has_changed = has_unloaded || first.dlpi_adds != sent.loads;
    if (!has_changed) return true;
    // A new module is at the end of the list.
    const std::uint32_t known = has_unloaded ? 0 : sent.count;
    sent.loads = first.dlpi_adds;
    sent.unloads = first.dlpi_subs;
    sent.count = 0;
    ForEachModule([&](const dl_phdr_info& module) {
      if (sent.count >= known) SendModule(writer, module, sent.count == 0);
      ++sent.count;
      return false;
    });
    writer.Send(EventKind::kModulesEnd, {}, {}, has_unloaded ? kReplacesModules : 0);
    if (has_unloaded) ForgetUnloadedCode();
    return true;
  });
  if (has_changed) writer.Flush();
}

}  // namespace memprofd::recorder

#include "core/import/address_resolver.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/base/advice.h"
#include "core/base/text.h"
#include "core/binary/debug_file.h"
#include "core/model/mem_info.h"

namespace memprofd {
namespace {

// Runtimes that record no build ids exist only for x86-64.
constexpr std::uint64_t kRawPageBytes = 4096;

// The allocator's own frames, which have names when the runtime was built with debug information.
bool IsRuntimeSource(std::string_view path) {
  constexpr std::array<std::string_view, 3> kFiles = {"memprof_malloc_linux.cpp", "memprof_interceptors.cpp",
                                                      "memprof_new_delete.cpp"};
  return std::ranges::count(kFiles, FileNameOf(path)) != 0;
}

std::string BuildIdPhrase(std::string_view id) { return id.empty() ? "no build id" : "build id " + BuildIdText(id); }

std::uint64_t PageOf(std::uint64_t address) { return address / kRawPageBytes; }

// Whether mapping `code` could have given the segment.
bool HasLayoutOf(const RawSegment& segment, const GElf_Phdr& code, bool is_position_independent) {
  if (code.p_type != PT_LOAD || (code.p_flags & PF_X) == 0) return false;
  if (segment.load_bias) {
    return segment.start - *segment.load_bias == code.p_vaddr && segment.end - segment.start == code.p_memsz;
  }
  return (is_position_independent || PageOf(segment.start) == PageOf(code.p_vaddr)) &&
         PageOf(segment.end - 1) - PageOf(segment.start) ==
             PageOf(code.p_vaddr + code.p_memsz - 1) - PageOf(code.p_vaddr);
}

}  // namespace

AddressResolver::Binary::Binary(const ElfFile& file)
    : path(file.path()),
      build_id(file.build_id()),
      segments(file.Segments()),
      is_position_independent(file.header().e_type == ET_DYN) {}

AddressResolver::AddressResolver(std::span<const std::string> binaries, BinaryOptions options, StackPool& pool,
                                 std::stop_token stop)
    : options_(std::move(options)), pool_(pool), stop_(std::move(stop)) {
  for (const std::string& path : binaries) binaries_.emplace_back(ElfFile(path));
}

AddressResolver::Binary& AddressResolver::Use(Binary& binary) {
  if (binary.symbolizer) return binary;
  binary.symbolizer.emplace(binary.path, options_, [&](std::uint64_t bytes) {
    // Only the first may wait: two conversions that each held one could wait for each other.
    if (reserved_bytes_ == 0) reservation_ = options_.Reserve(bytes, stop_);
    reservation_.Resize(reserved_bytes_ += bytes);
  });
  return binary;
}

AddressResolver::Binary* AddressResolver::MatchByBuildId(const std::string& build_id, bool is_library) {
  if (std::ranges::count(binaries_, build_id, &Binary::build_id) == 0 && searched_build_ids_.insert(build_id).second) {
    std::vector<std::string> directories = options_.debug_dirs;
    // The C library's debug file would put its frames into every stack, which no compiler could then match.
    if (is_library) std::erase(directories, kSystemDebugDir);
    if (const std::unique_ptr<ElfFile> found = FindByBuildId(build_id, directories)) binaries_.emplace_back(*found);
  }
  // A stripped program and its debug file have the same id, and both may be given.
  Binary* best = nullptr;
  for (Binary& binary : binaries_) {
    if (binary.build_id != build_id) continue;
    Use(binary).is_library = is_library;
    if (best == nullptr || !best->symbolizer->has_debug_info()) best = &binary;
  }
  return best;
}

void AddressResolver::SelectProcess(std::span<const RawSegment> segments, std::vector<std::string>& warnings) {
  const RawSegment& program = segments.front();
  mappings_.clear();
  if (program.build_id.empty()) MapByLayout(program, warnings);
  std::vector<Mapping> unexplained;
  for (const RawSegment& segment : segments.subspan(mappings_.size())) {
    const std::string& id = segment.build_id;
    if (Binary* const binary = id.empty() ? nullptr : MatchByBuildId(id, id != program.build_id)) {
      mappings_.push_back({segment.start, segment.end, *segment.load_bias, binary});
    } else {
      unexplained.push_back({segment.start, segment.end, 0, nullptr, &modules_[id]});
    }
  }
  if (mappings_.empty()) FailUnmatched(program);
  if (mappings_.front().start != program.start) {
    warnings.push_back(
        fmt::format("the main program ({}) is not among the binaries, so only the frames of libraries "
                    "are kept{}",
                    BuildIdPhrase(program.build_id), Advice(NextStep::kAddBinary)));
  }
  mappings_.insert(mappings_.end(), unexplained.begin(), unexplained.end());
  std::ranges::sort(mappings_, {}, &Mapping::start);
}

void AddressResolver::MapByLayout(const RawSegment& program, std::vector<std::string>& warnings) {
  for (Binary& binary : binaries_) {
    // A runtime that records ids would have recorded this one.
    if (program.load_bias && !binary.build_id.empty()) continue;
    for (const GElf_Phdr& code : binary.segments) {
      if (!HasLayoutOf(program, code, binary.is_position_independent)) continue;
      const std::uint64_t bias = (PageOf(program.start) - PageOf(code.p_vaddr)) * kRawPageBytes;
      mappings_.push_back({program.start, program.end, bias, &Use(binary)});
      warnings.push_back(
          fmt::format("the raw dump has no build id ({}), so nothing but the size of its code shows that "
                      "{} wrote it; another build would give wrong frames",
                      program.load_bias ? "link with -Wl,--build-id" : "clang 17 and newer record one", binary.path));
      return;
    }
  }
}

void AddressResolver::FailUnmatched(const RawSegment& program) const {
  const std::string wanted = BuildIdPhrase(program.build_id);
  if (binaries_.empty()) {
    Fail(ErrorCode::kUnsupported, "this raw MemProf dump holds only addresses, and has {}{}", wanted,
         Advice(NextStep::kGiveProgramOfDump));
  }
  std::string given;
  for (const Binary& binary : binaries_) {
    given += fmt::format("{}{} has {}", given.empty() ? "" : ", ", binary.path, BuildIdPhrase(binary.build_id));
  }
  Fail(ErrorCode::kUnsupported, "this raw dump has {}, but {}{}{}", wanted, given,
       program.build_id.empty() ? " and code of another size or place" : "", Advice(NextStep::kGiveBuildOfDump));
}

const AddressResolver::Mapping* AddressResolver::MappingOf(std::uint64_t address) const {
  // The end counts, for a call that is the last instruction.
  const auto after = std::ranges::lower_bound(mappings_, address, {}, &Mapping::start);
  return after == mappings_.begin() || address > std::prev(after)->end ? nullptr : &*std::prev(after);
}

void AddressResolver::Account(const RawContext& context, std::uint64_t size, bool is_dropped) {
  ++accounted_contexts_;
  bool is_innermost = !is_dropped;
  for (std::size_t i = 0; i < context.depth(); ++i) {
    const Mapping* const mapping = MappingOf(context.AddressAt(i));
    if (mapping == nullptr || mapping->module == nullptr) {
      is_innermost = is_innermost && Resolve(context.AddressAt(i)) == nullptr;
    } else if (std::exchange(mapping->module->last_context, accounted_contexts_) != accounted_contexts_) {
      UnexplainedModule& sizes = mapping->module->sizes;
      sizes.total_size = SaturatingAdd(sizes.total_size, size);
      if (std::exchange(is_innermost, false)) sizes.self_size = SaturatingAdd(sizes.self_size, size);
    }
  }
}

std::vector<UnexplainedModule> AddressResolver::TakeUnexplainedModules() {
  std::vector<UnexplainedModule> modules;
  for (auto& [build_id, module] : modules_) {
    if (module.sizes.total_size > 0)
      modules.push_back({BuildIdText(build_id), module.sizes.self_size, module.sizes.total_size});
    module.sizes = {};
  }
  std::ranges::sort(modules, std::greater(),
                    [](const UnexplainedModule& one) { return std::tie(one.self_size, one.total_size, one.build_id); });
  return modules;
}

const AddressChain* AddressResolver::Resolve(std::uint64_t address) {
  const Mapping* const found_mapping = MappingOf(address);
  if (found_mapping == nullptr || found_mapping->binary == nullptr) return nullptr;
  const Mapping& mapping = *found_mapping;
  const std::uint64_t file_address = address - mapping.load_bias;
  auto& known = mapping.binary->chains;
  if (const auto found = known.find(file_address); found != known.end()) return found->second;
  return known[file_address] = Symbolize(*mapping.binary, file_address);
}

const AddressChain* AddressResolver::Symbolize(Binary& binary, std::uint64_t address) {
  if (binary.is_library && !binary.symbolizer->MayEndCall(address)) ++binary.stray_addresses;
  const InlineChain found = binary.symbolizer->Symbolize(address);
  if (found.frames.empty() || IsRuntimeSource(found.file)) return nullptr;
  binary.has_function_lines |= found.has_function_line;
  AddressChain& chain = chains_.emplace_back(AddressChain{static_cast<std::uint32_t>(chains_.size())});
  for (const Frame& frame : found.frames) chain.frames.push_back(pool_.Intern(frame));
  return &chain;
}

Error AddressResolver::NothingResolved() const {
  const Binary& binary = *std::ranges::find(mappings_, nullptr, &Mapping::module)->binary;
  if (!binary.symbolizer->has_debug_info()) {
    return {ErrorCode::kUnsupported, fmt::format("{} has no debug information, which a raw dump needs{}", binary.path,
                                                 Advice(NextStep::kGiveDebugFileOfDump))};
  }
  const std::vector<std::string> notes = Notes();
  return {
      ErrorCode::kUnsupported,
      fmt::format("no frame of this raw dump lies in code of {} that has debug information; {}", binary.path,
                  notes.empty() ? "build with -g -fno-omit-frame-pointer and run the program again" : notes.front())};
}

std::vector<std::string> AddressResolver::Notes() const {
  std::vector<std::string> notes;
  for (const Binary& binary : binaries_) {
    if (binary.chains.empty()) continue;
    for (std::string& note : binary.symbolizer->notes()) notes.push_back(std::move(note));
    if (binary.stray_addresses == 0) continue;
    notes.push_back(fmt::format(
        "{} of the dump's {} addresses in {} are not calls there, so some of its frames are wrong; another library "
        "was probably unloaded from that place, so record without calling dlclose",
        binary.stray_addresses, binary.chains.size(), binary.path));
  }
  for (const Binary& binary : binaries_) {
    if (binary.symbolizer) continue;
    notes.push_back(
        fmt::format("{} was not used, because {}", binary.path,
                    binary.build_id.empty()
                        ? "it has no build id to match it by; to see its frames, link it with -Wl,--build-id"
                        : "it matches none of the raw dumps: it is another build, or was unloaded with dlclose"));
  }
  return notes;
}

std::vector<std::string> AddressResolver::Paths(bool used) const {
  std::vector<std::string> paths;
  for (const Binary& binary : binaries_) {
    if (binary.symbolizer.has_value() == used) paths.push_back(binary.path);
  }
  return paths;
}

std::vector<std::string> AddressResolver::Doubts() const {
  std::vector<std::string> doubts;
  for (const Binary& binary : binaries_) {
    const bool gave_frames = std::ranges::any_of(binary.chains, [](const auto& known) { return known.second; });
    if (gave_frames && !binary.has_function_lines) doubts.push_back(NoFunctionLinesNote(binary.path));
  }
  return doubts;
}

}  // namespace memprofd

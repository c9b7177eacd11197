#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/binary/elf_file.h"
#include "core/binary/symbolizer.h"
#include "core/format/raw_profile.h"
#include "core/import/raw_conversion.h"
#include "core/import/record_builder.h"
#include "core/write/stack_pool.h"

namespace memprofd {

// Turns the addresses of raw dumps into frames of a pool. Each address of a binary is symbolized once, however many
// dumps have it and wherever their processes had loaded the binary.
class AddressResolver {
 public:
  AddressResolver(std::span<const std::string> binaries, BinaryOptions options, StackPool& pool, std::stop_token stop);

  // Finds the binaries of one dump's segments, among those given or else under the debug directories, for the calls
  // of `Resolve` that follow. Throws kUnsupported if none is there, and adds a warning if the match is in doubt.
  void SelectProcess(std::span<const RawSegment> segments, std::vector<std::string>& warnings);

  // Null for an address that a profile leaves out: one outside the binaries, without a function name, or within the
  // MemProf runtime.
  const AddressChain* Resolve(std::uint64_t address);

  // Adds the context's bytes to the modules that have its frames but no binary.
  void Account(const RawContext& context, std::uint64_t size, bool is_dropped);
  // What has been accounted since the last call.
  std::vector<UnexplainedModule> TakeUnexplainedModules();

  // Why no address at all was resolved.
  Error NothingResolved() const;
  // What is amiss with the binaries, and which of them no process had loaded.
  std::vector<std::string> Notes() const;
  // Which were built so that functions get lost.
  std::vector<std::string> Doubts() const;
  // Of those that a process had loaded, or of the others.
  std::vector<std::string> Paths(bool used) const;

 private:
  struct Binary {
    explicit Binary(const ElfFile& file);

    std::string path;
    std::string build_id;
    std::vector<GElf_Phdr> segments;
    bool is_position_independent;
    std::optional<Symbolizer> symbolizer;                // Once a process has loaded it.
    HashMap<std::uint64_t, const AddressChain*> chains;  // By address within the file.
    std::size_t stray_addresses = 0;                     // Of those, the ones at which no call ends.
    bool is_library = false;
    bool has_function_lines = false;
  };

  struct Module {
    UnexplainedModule sizes;
    std::uint64_t last_context = 0;
  };

  // It has either a binary or a module.
  struct Mapping {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t load_bias;
    Binary* binary;
    Module* module = nullptr;
  };

  Binary& Use(Binary& binary);
  Binary* MatchByBuildId(const std::string& build_id, bool is_library);
  void MapByLayout(const RawSegment& program, std::vector<std::string>& warnings);
  [[noreturn]] void FailUnmatched(const RawSegment& program) const;
  const Mapping* MappingOf(std::uint64_t address) const;
  const AddressChain* Symbolize(Binary& binary, std::uint64_t address);

  const BinaryOptions options_;
  StackPool& pool_;
  const std::stop_token stop_;
  MemoryBudget::Reservation reservation_;
  std::uint64_t reserved_bytes_ = 0;
  std::deque<Binary> binaries_;
  std::set<std::string> searched_build_ids_;
  std::map<std::string, Module> modules_;  // By build id.
  std::uint64_t accounted_contexts_ = 0;
  std::deque<AddressChain> chains_;
  std::vector<Mapping> mappings_;  // By address.
};

}  // namespace memprofd

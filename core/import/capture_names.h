#pragma once

// Gives the addresses of a capture their frames, and those frames' functions their names.
//
// An address with DWARF gets the frames that llvm-profdata would give it. Any other gets one frame, whose function is
// named by the symbol table or else by its module and offset, and has the module as its file.
//
// A function's GUID is that of its linkage name, by which the compiler finds it. Where different functions have one
// name, as static ones may, those without instrumentation get a GUID that their file has a part in. So the addresses
// are all looked up first, and the GUIDs given out afterwards.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/binary/symbolizer.h"
#include "core/import/capture.h"
#include "core/import/record_builder.h"

namespace memprofd {

struct NamingOptions {
  BinaryOptions binary_options;
  std::vector<std::string> system_prefixes;
  // Binaries or debug files that stand in for the modules with their build ids.
  std::vector<std::string> binaries;
};

// A call at one address.
struct NamedAddress {
  enum class Role : std::uint8_t {
    kOrdinary,
    kAllocator,  // Such as `operator new`, whose caller is the one that allocates.
    kStartUp,    // The C library's code above `main`, a thread's function or a constructor.
    kTooling,    // The recorder or a sanitizer's runtime, which the program would not have without them.
  };

  struct Step {
    std::uint32_t function;
    std::uint32_t line_offset = 0;
    std::uint32_t column = 0;
  };

  Role role = Role::kOrdinary;
  bool is_instrumented = false;
  std::uint32_t module = 0;
  std::vector<Step> steps;  // Innermost first.
  AddressChain chain;       // Filled in by `CaptureNames::ChainOf`.
};

class CaptureNames {
 public:
  CaptureNames(std::span<const CapturedModule> modules, const NamingOptions& options, const Progress& progress);
  ~CaptureNames();

  NamedAddress Describe(const CapturedCall& call);
  // Call this after the last `Describe`.
  void AssignGuids();
  const AddressChain& ChainOf(NamedAddress& address, StackPool& pool);
  // Of the functions that `ChainOf` has used.
  SymbolTable TakeSymbols();

  // Those that had DWARF.
  std::vector<std::string> DescribedBinaries() const;
  // What is amiss with the modules. One line each.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Module;
  struct Function {
    FunctionSymbol symbol;
    SourceName source_name;
    std::uint32_t module = 0;
    std::uint64_t start = 0;  // Without DWARF.
    bool has_dwarf = false;
    bool is_instrumented = false;
    bool is_used = false;
  };

  Module& Open(std::uint32_t module);
  void OpenFiles(const CapturedModule& captured, Module& module);
  std::uint32_t Intern(Function function, std::string_view unit = {});
  void AddDebugDetails(std::uint32_t module);

  const std::span<const CapturedModule> captured_;
  const NamingOptions& options_;
  const Progress& progress_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::vector<Function> functions_;
  // By linkage name, and then by what tells those of one name apart.
  std::map<std::string, std::map<std::string, std::uint32_t>, std::less<>> by_name_;
  std::uint32_t chain_count_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace memprofd

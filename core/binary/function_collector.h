#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/binary/binary.h"
#include "core/binary/code_unit.h"
#include "core/binary/line_table.h"
#include "core/binary/machine_code.h"
#include "core/binary/type_collector.h"

namespace memprofd {

// Gathers what the units of one binary say about the wanted functions.
class FunctionCollector {
 public:
  // Without a list, all are wanted. Without code, no calls and no types are collected.
  FunctionCollector(DebugInfo& debug_info, std::optional<std::span<const Guid>> wanted_sorted, MachineCode* code);

  void AddUnit(std::size_t number, const CodeUnit& unit);
  // A name from the symbol table, for a function that DWARF lacks.
  void AddName(std::string_view symbol);

  bool is_complete() const { return wanted_ && found_.size() == wanted_->size(); }
  // By GUID.
  std::vector<CollectedFunction> Finish() &&;

 private:
  struct Found {
    FunctionSymbol function;
    SourceName source_name;
    std::vector<Definition> discarded;  // They count only if the linker has kept no copy.
    std::set<std::string> code_files;   // Where its code is, for a function that names no file itself.
    std::string declared_file;          // As the present unit has it.
    std::size_t sorted_count = 0;       // Of positions and calls, when their repeats were last removed.
  };

  bool IsWanted(Guid guid) const;
  Found& Register(const CodeUnit& unit, const CodeUnit::Function& function);
  static void AddDefinitions(const CodeUnit& unit, const LineTable& lines, std::span<Found* const> found);
  void AddPositions(const CodeUnit& unit, const LineTable& lines, std::span<Found* const> found) const;
  static void NoteFile(Found& found, const LineTable& lines, Position position, const SourcePlace& place);
  std::vector<TypeCollector::Call> AddCalls(const CodeUnit& unit, const LineTable& lines,
                                            std::span<Found* const> found) const;

  const DebugInfo& debug_info_;
  std::optional<std::span<const Guid>> wanted_;
  MachineCode* code_;
  std::optional<TypeCollector> types_;
  HashMap<Guid, std::unique_ptr<Found>> found_;
};

}  // namespace memprofd

#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/hash.h"
#include "core/base/md5.h"
#include "core/model/frame.h"
#include "core/symbols/data_type.h"

namespace memprofd {

struct Definition {
  std::string file;        // Without "." and ".."; empty when unknown.
  std::uint32_t line = 0;  // Frames' line offsets count from here. 0 when the function has no line of its own.

  friend auto operator<=>(const Definition&, const Definition&) = default;
};

enum class CallKind : std::uint8_t {
  kInlined,
  kDirect,
  kForwarding,  // Direct, to a function that may jump on to another and so be missing from stacks.
  kIndirect,
};

struct CallTarget {
  Position position;
  Guid callee{};  // Zero for an indirect call. A function with several names is listed under each.
  CallKind kind = CallKind::kDirect;

  friend auto operator<=>(const CallTarget&, const CallTarget&) = default;
};

// A position whose line counts in another file than its function's: after a #line, in an #include within the body,
// or in a member's default value.
struct ForeignPosition {
  Position position;
  std::string file;

  friend auto operator<=>(const ForeignPosition&, const ForeignPosition&) = default;
};

// A call of an allocator or of a wrapper around one, with what it may allocate.
struct TypedCall {
  enum Form : std::uint8_t { kAny, kObject, kArray };

  std::vector<Position> positions;  // Of its frames, from the innermost inlined one out to its function's own.
  Form form = kAny;
  bool is_returned = false;                            // Its function passes the block on to the caller.
  std::vector<std::shared_ptr<const DataType>> types;  // The likeliest first.

  friend bool operator==(const TypedCall&, const TypedCall&) = default;
};

struct FunctionSymbol {
  Guid guid{};
  std::string symbol;      // The linkage name.
  std::string name;        // Demangled.
  std::string short_name;  // Qualified, without return type, template arguments and parameters.
  // None when only the symbol table knew the function. Several when local functions share the GUID.
  std::vector<Definition> definitions;
  // Everywhere the function has code or an inlined call. None when the binary does not tell.
  std::vector<Position> positions;
  // Sorted. None when the machine code was not read.
  std::vector<CallTarget> calls;
  // Of the file of its definition, as the compiler read it.
  std::optional<Md5> file_md5;
  // Sorted. Only where it may have a frame.
  std::vector<ForeignPosition> other_files;
  // By their positions. Those in its own code, not in its inlined copies.
  std::vector<TypedCall> typed_calls;

  std::span<const CallTarget> CallsAt(Position position) const {
    return std::ranges::equal_range(calls, position, {}, &CallTarget::position);
  }
  bool is_ambiguous() const { return definitions.size() > 1; }
  // Empty or absent unless there is exactly one definition: an ambiguous function is never guessed.
  std::string_view file() const { return definitions.size() == 1 ? definitions[0].file : std::string_view(); }
  // The file in which `LineAt` counts, for a frame or, without a column, for a whole line. Empty if several fit.
  std::string_view FileAt(std::uint32_t line_offset, std::optional<std::uint32_t> column = std::nullopt) const;
  std::optional<std::uint32_t> line() const { return LineAt(0); }
  std::optional<std::uint32_t> LineAt(std::uint32_t line_offset) const {
    if (definitions.size() != 1) return std::nullopt;
    const std::uint32_t line = definitions[0].line + line_offset;
    return line == 0 || line > INT32_MAX ? std::nullopt : std::optional(line);
  }
};

// Sorts its positions, calls and other files too.
void RemoveRepeatedPlaces(FunctionSymbol& function);

// The names and places of the functions that one profile mentions. Immutable, and safe from any thread.
class SymbolTable {
 public:
  // Sorts everything, unites functions of one GUID, and replaces bytes that are not UTF-8.
  explicit SymbolTable(std::vector<FunctionSymbol> functions, std::vector<std::string> notes = {},
                       bool is_incomplete = false, std::vector<std::string> compiled_files = {});

  // Null when the GUID is unknown.
  const FunctionSymbol* Find(Guid guid) const {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? nullptr : &functions_[found->second];
  }
  // By GUID.
  std::span<const FunctionSymbol> functions() const { return functions_; }
  // The functions whose short name has this `NameKey`, by GUID.
  std::vector<const FunctionSymbol*> FindByKey(std::string_view key) const;
  // One line each, for the log: what was missing from the binaries, and what to do about it.
  const std::vector<std::string>& notes() const { return notes_; }
  // Whether a binary itself shows why functions are missing: it is stripped, or imports them from a library.
  bool is_incomplete() const { return is_incomplete_; }
  // The main source file of each compilation unit, whether or not the profile mentions it. Sorted.
  const std::vector<std::string>& compiled_files() const { return compiled_files_; }
  std::uint64_t memory_bytes() const;

  std::vector<FunctionSymbol> TakeFunctions() && { return std::move(functions_); }

 private:
  std::vector<FunctionSymbol> functions_;
  HashMap<Guid, std::uint32_t> by_guid_;
  std::vector<std::pair<std::size_t, std::uint32_t>> by_key_hash_;  // Sorted.
  std::vector<std::string> notes_;
  bool is_incomplete_;
  std::vector<std::string> compiled_files_;
};

}  // namespace memprofd

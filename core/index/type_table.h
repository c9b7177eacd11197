#pragma once

// Gives each context of a profile the type of its blocks.
//
// The symbols have candidates for each call, keyed by the positions of its inlined frames. Starting at the leaf, those
// of each call are gathered for as long as its function returns the block. The one that fits the blocks' sizes best is
// taken: a single object, then one with a flexible array, then an array, and last an array of bytes.

#include <cstdint>
#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/lazy.h"
#include "core/index/profile.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

enum TypeIndex : std::uint32_t { kUnknownType };

// What a context's blocks are.
struct BlockType {
  std::string name;                   // Unique. Empty for kUnknownType.
  const DataType* element = nullptr;  // Null for kUnknownType.
  bool is_array = false;
  bool is_own = false;  // The program defines it, and not the system.
};

// Immutable, and safe from any thread. The profile and the symbols have to outlive it.
class TypeTable {
 public:
  TypeTable(const Profile& profile, const SymbolTable& symbols, std::span<const std::string> system_prefixes);

  // Without them, only the names of allocators and of std::string's functions tell a type.
  bool has_layouts() const { return has_layouts_; }
  std::span<const BlockType> types() const { return types_; }
  const BlockType& operator[](TypeIndex index) const { return types_[index]; }
  // kUnknownType if no type has exactly this name.
  TypeIndex Find(std::string_view name) const;
  // Of its element. 0 if that is unknown.
  std::uint32_t SizeOf(std::string_view name) const;
  // Of one object. The type is one of the symbols'.
  TypeIndex IndexOf(const DataType& type) const { return indexes_.at(&type); }

  // The cursor is one over the profile's frames.
  TypeIndex TypeOf(ContextIndex context, StackCursor& cursor) const;
  // The same for all, on first need.
  std::span<const TypeIndex> OfContexts(const std::stop_token& stop) const;

  std::uint64_t memory_bytes() const;

 private:
  struct FunctionTypes {
    const FunctionSymbol* symbol = nullptr;
    const DataType* by_name = nullptr;  // What the function allocates according to its name.
    bool is_string = false;
    bool is_allocator = false;  // By its name, it only gets memory for its caller.
  };

  void ReadNames(const SymbolTable& symbols);
  void NumberTypes(std::span<const std::string> system_prefixes);
  TypeIndex TypeByName(std::span<const FrameIndex> stack, bool wants_string) const;

  const Profile& profile_;
  std::vector<FunctionTypes> functions_;
  std::map<std::string, DataType> named_only_;
  std::vector<BlockType> types_;  // Each type is followed by its array.
  HashMap<const DataType*, TypeIndex> indexes_;
  std::map<std::string_view, TypeIndex> by_name_;
  bool has_layouts_ = false;
  Lazy<LargeVector<TypeIndex>> of_contexts_;
};

}  // namespace memprofd

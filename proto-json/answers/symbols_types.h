#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/symbols/symbol_table.h"
#include "proto-json/answers/json_writer.h"

// The types of a symbols file. They stand in a list of their own, and a function's calls have their indexes.
namespace memprofd {

class SymbolsEntryReader;

std::string_view NameOf(TypeMember::Kind kind);

class TypeListWriter {
 public:
  void WriteCallsMember(JsonWriter& json, const FunctionSymbol& function);
  // One for each type that those calls have named.
  const std::vector<std::string>& entries() const { return entries_; }

 private:
  std::size_t IndexOf(const DataType& type);

  HashMap<const DataType*, std::size_t> indexes_;
  std::vector<std::string> entries_;
};

// The functions may come before the types or after them.
class TypeListReader {
 public:
  std::vector<TypedCall> ReadCalls(const SymbolsEntryReader& reader, const nlohmann::json& function);
  void ReadType(const nlohmann::json& entry);
  // Throws kCorrupt if a call has named a type that the list lacks.
  void RequireComplete() const;

 private:
  std::shared_ptr<DataType> TypeAt(std::uint32_t index);

  std::map<std::uint32_t, std::shared_ptr<DataType>> types_;
  std::uint32_t read_count_ = 0;
};

}  // namespace memprofd

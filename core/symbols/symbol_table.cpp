#include "core/symbols/symbol_table.h"

#include <functional>
#include <tuple>

#include "core/base/large_vector.h"
#include "core/base/text.h"
#include "core/base/vectors.h"
#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

// A symbols file can hold only UTF-8, and has to give the same answers as its binary.
void ReplaceInvalidUtf8(std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) text = WithStrayBytesReplaced(text);
}

void MergeInto(FunctionSymbol& function, const FunctionSymbol& other) {
  function.definitions.insert(function.definitions.end(), other.definitions.begin(), other.definitions.end());
  function.positions.insert(function.positions.end(), other.positions.begin(), other.positions.end());
  function.calls.insert(function.calls.end(), other.calls.begin(), other.calls.end());
  function.other_files.insert(function.other_files.end(), other.other_files.begin(), other.other_files.end());
  function.typed_calls.insert(function.typed_calls.end(), other.typed_calls.begin(), other.typed_calls.end());
  if (!function.file_md5) function.file_md5 = other.file_md5;
}

void Normalize(FunctionSymbol& function) {
  for (std::string* text : {&function.symbol, &function.name, &function.short_name}) ReplaceInvalidUtf8(*text);
  for (Definition& definition : function.definitions) ReplaceInvalidUtf8(definition.file);
  for (ForeignPosition& foreign : function.other_files) ReplaceInvalidUtf8(foreign.file);
  SortDistinct(function.definitions);
  std::vector<TypedCall>& typed = function.typed_calls;
  StableSort(typed, &TypedCall::positions);
  typed.erase(std::unique(typed.begin(), typed.end()), typed.end());
  RemoveRepeatedPlaces(function);
}

}  // namespace

void RemoveRepeatedPlaces(FunctionSymbol& function) {
  SortDistinct(function.positions);
  function.positions.shrink_to_fit();
  SortDistinct(function.calls);
  function.calls.shrink_to_fit();
  SortDistinct(function.other_files);
}

std::string_view FunctionSymbol::FileAt(std::uint32_t line_offset, std::optional<std::uint32_t> column) const {
  if (other_files.empty() || definitions.size() != 1) return file();
  const auto within = [&](const auto& sorted, auto position) {
    return std::span(
        std::ranges::lower_bound(sorted, Position{line_offset, column.value_or(0)}, {}, position),
        std::ranges::upper_bound(sorted, Position{line_offset, column.value_or(UINT32_MAX)}, {}, position));
  };
  const auto foreign = within(other_files, &ForeignPosition::position);
  if (foreign.empty()) return file();
  // Units may reach one file by different paths.
  const auto is_in_first_file = [&](const ForeignPosition& one) {
    return FileNameOf(one.file) == FileNameOf(foreign[0].file);
  };
  const auto is_foreign = [&](const CallTarget& call) {
    return std::ranges::binary_search(foreign, call.position, {}, &ForeignPosition::position);
  };
  const bool is_one_file = std::ranges::all_of(foreign, is_in_first_file) &&
                           std::ranges::all_of(within(calls, &CallTarget::position), is_foreign);
  return is_one_file ? foreign[0].file : std::string_view();
}

SymbolTable::SymbolTable(std::vector<FunctionSymbol> functions, std::vector<std::string> notes, bool is_incomplete,
                         std::vector<std::string> compiled_files)
    : notes_(std::move(notes)), is_incomplete_(is_incomplete), compiled_files_(std::move(compiled_files)) {
  std::ranges::for_each(compiled_files_, ReplaceInvalidUtf8);
  std::erase(compiled_files_, "");
  SortDistinct(compiled_files_);
  // The names of a function's first entry are kept, so the order among entries must not be left to chance.
  std::ranges::sort(functions, {}, [](const FunctionSymbol& f) { return std::tie(f.guid, f.symbol, f.name); });
  functions_.reserve(functions.size());
  for (FunctionSymbol& function : functions) {
    if (!functions_.empty() && functions_.back().guid == function.guid) {
      MergeInto(functions_.back(), function);
    } else {
      functions_.push_back(std::move(function));
    }
  }
  by_guid_.reserve(functions_.size());
  by_key_hash_.reserve(functions_.size());
  for (std::uint32_t index = 0; index < functions_.size(); ++index) {
    FunctionSymbol& function = functions_[index];
    Normalize(function);
    by_guid_.emplace(function.guid, index);
    by_key_hash_.emplace_back(std::hash<std::string_view>()(NameKey(function.short_name)), index);
  }
  std::ranges::sort(by_key_hash_);
}

std::vector<const FunctionSymbol*> SymbolTable::FindByKey(std::string_view key) const {
  const std::size_t hash = std::hash<std::string_view>()(key);
  std::vector<const FunctionSymbol*> found;
  auto at = std::ranges::lower_bound(by_key_hash_, std::pair(hash, std::uint32_t{0}));
  for (; at != by_key_hash_.end() && at->first == hash; ++at) {
    if (NameKey(functions_[at->second].short_name) == key) found.push_back(&functions_[at->second]);
  }
  return found;
}

std::uint64_t SymbolTable::memory_bytes() const {
  std::uint64_t bytes = functions_.capacity() * sizeof(FunctionSymbol) +
                        by_guid_.bucket_count() * sizeof(decltype(by_guid_)::value_type) +
                        by_key_hash_.capacity() * sizeof(decltype(by_key_hash_)::value_type);
  for (const FunctionSymbol& function : functions_) {
    bytes += function.symbol.size() + function.name.size() + function.short_name.size() +
             function.positions.size() * sizeof(Position) + function.calls.size() * sizeof(CallTarget);
    for (const Definition& definition : function.definitions) bytes += sizeof definition + definition.file.size();
    for (const TypedCall& call : function.typed_calls) bytes += sizeof call + BytesHeldBy(call.positions, call.types);
    for (const ForeignPosition& foreign : function.other_files) bytes += sizeof foreign + foreign.file.size();
  }
  for (const std::string& file : compiled_files_) bytes += sizeof(std::string) + file.size();
  return bytes;
}

}  // namespace memprofd

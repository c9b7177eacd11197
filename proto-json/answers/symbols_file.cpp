#include "proto-json/answers/symbols_file.h"

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/format/file_kind.h"
#include "core/symbols/demangle.h"
#include "proto-json/answers/json_writer.h"

namespace memprofd {
namespace {

constexpr std::string_view kSymbolsFormat = "memprofd-symbols";
constexpr std::uint64_t kSymbolsVersion = 1;
// The format needs 5 levels. The rest is room for members that later releases add.
constexpr int kMaxSymbolsDepth = 16;

void WriteSymbolsEntry(JsonWriter& out, const FunctionSymbol& function) {
  out.BeginObject().Member("guid", function.guid).Member("symbol", function.symbol);
  out.Member("name", function.name).Member("short_name", function.short_name);
  out.Key("definitions").BeginArray();
  for (const Definition& definition : function.definitions) {
    out.BeginObject().Member("file", definition.file).Member("line", definition.line).EndObject();
  }
  out.EndArray().Key("positions").BeginArray();
  for (const Position& position : function.positions) out.Value(position.line_offset).Value(position.column);
  out.EndArray().EndObject();
}

// Reads one element of "functions". A member that is absent gets its default, and an unknown one is ignored.
class SymbolsEntryReader {
 public:
  explicit SymbolsEntryReader(std::size_t index) : index_(index) {}

  FunctionSymbol Read(const nlohmann::json& entry) const {
    FunctionSymbol function{.symbol = Text(entry, "symbol")};
    if (function.symbol.empty()) Refuse("symbol", "a name");
    function.guid = entry.contains("guid") ? ParseGuid(Text(entry, "guid")) : GuidOf(function.symbol);
    function.name = Text(entry, "name");
    function.short_name = Text(entry, "short_name");
    if (function.name.empty()) function.name = Demangle(function.symbol).name;
    if (function.short_name.empty()) function.short_name = Demangle(function.symbol).short_name;
    for (const nlohmann::json& definition : List(entry, "definitions")) {
      if (!definition.is_object()) Refuse("definitions", "a list of objects");
      function.definitions.push_back({std::filesystem::path(Text(definition, "file")).lexically_normal(),
                                      definition.contains("line") ? Number(definition["line"], "line") : 0});
    }
    const nlohmann::json& positions = List(entry, "positions");
    if (positions.size() % 2 != 0) Refuse("positions", "an even count of numbers");
    for (std::size_t i = 0; i < positions.size(); i += 2) {
      function.positions.push_back({Number(positions[i], "positions"), Number(positions[i + 1], "positions")});
    }
    return function;
  }

 private:
  [[noreturn]] void Refuse(std::string_view key, std::string_view expected) const {
    Fail(ErrorCode::kCorrupt,
         "the symbols file is damaged: \"{}\" of function {} should be {}; write it again with `memprofd symbols`", key,
         index_, expected);
  }

  std::string Text(const nlohmann::json& object, const char* key) const {
    const auto found = object.find(key);
    if (found == object.end()) return {};
    if (!found->is_string()) Refuse(key, "a string");
    return found->get<std::string>();
  }

  const nlohmann::json& List(const nlohmann::json& object, const char* key) const {
    static const nlohmann::json empty = nlohmann::json::array();
    const auto found = object.find(key);
    if (found == object.end()) return empty;
    if (!found->is_array()) Refuse(key, "a list");
    return *found;
  }

  std::uint32_t Number(const nlohmann::json& value, const char* key) const {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > UINT32_MAX) Refuse(key, "from 0 to 4294967295");
    return value.get<std::uint32_t>();
  }

  Guid ParseGuid(std::string_view text) const {
    std::uint64_t bits = 0;
    if (text.starts_with("0x")) {
      const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
      if (error == std::errc() && end == text.data() + text.size()) return Guid{bits};
    }
    Refuse("guid", "0x and up to 16 hex digits");
  }

  std::size_t index_;
};

// Calls `on_function` with each element of "functions" and then drops it, so that the document is never whole in
// memory. Returns the rest.
nlohmann::json ParseSymbolsDocument(std::string_view json,
                                    const std::function<void(const nlohmann::json&)>& on_function) {
  using Event = nlohmann::json::parse_event_t;
  bool in_functions = false;
  const auto on_event = [&](int depth, Event event, const nlohmann::json& value) {
    if (depth > kMaxSymbolsDepth) {
      Fail(ErrorCode::kCorrupt, "the symbols file is damaged: it nests more than {} deep", kMaxSymbolsDepth);
    }
    if (depth == 1 && event == Event::key) in_functions = value == "functions";
    const bool ends_value = event == Event::object_end || event == Event::array_end || event == Event::value;
    if (!in_functions || depth != 2 || !ends_value) return true;
    on_function(value);
    return false;
  };
  try {
    return nlohmann::json::parse(json, on_event);
  } catch (const nlohmann::json::parse_error& error) {
    Fail(ErrorCode::kCorrupt, "the symbols file is {} byte {}; write it again with `memprofd symbols`",
         error.byte > json.size() ? "cut short at" : "not valid JSON at", std::min(error.byte, json.size()));
  } catch (const nlohmann::json::out_of_range&) {
    Fail(ErrorCode::kCorrupt,
         "the symbols file is damaged: a number is too large; write it again with `memprofd symbols`");
  }
}

void CheckSymbolsHeader(const nlohmann::json& document) {
  if (!document.contains("format") || document["format"] != kSymbolsFormat) {
    Fail(ErrorCode::kUnsupported, "this JSON is not a symbols file; write one with `memprofd symbols`");
  }
  const bool has_version = document.contains("version") && document["version"].is_number_unsigned();
  if (has_version && document["version"] > kSymbolsVersion) {
    Fail(ErrorCode::kUnsupported, "the symbols file has version {}, and this memprofd reads up to {}; use a newer one",
         document["version"].get<std::uint64_t>(), kSymbolsVersion);
  }
  if (!has_version || document["version"] == 0 || !document.contains("functions") ||
      !document["functions"].is_array()) {
    Fail(ErrorCode::kCorrupt,
         "the symbols file lacks a valid \"version\" or \"functions\"; write it again with `memprofd symbols`");
  }
}

}  // namespace

// One function on each line, for the sake of diffs.
std::string SymbolsFileJson(const SymbolTable& symbols) {
  std::string json = fmt::format(R"({{"format":"{}","version":{},"functions":[)", kSymbolsFormat, kSymbolsVersion);
  std::string_view separator = "\n";
  for (const FunctionSymbol& function : symbols.functions()) {
    JsonWriter entry;
    WriteSymbolsEntry(entry, function);
    json.append(std::exchange(separator, ",\n")).append(entry.view());
  }
  return json + "\n]}\n";
}

SymbolTable ParseSymbolsFile(std::string_view json) {
  if (json.size() > kMaxSymbolsFileBytes) {
    Fail(ErrorCode::kTooLarge, "a symbols file may have up to {} bytes; use --binary instead", kMaxSymbolsFileBytes);
  }
  const FileKind kind = Identify(json);
  if (kind == FileKind::kElf) {
    Fail(ErrorCode::kUnsupported, "this is an ELF file, not a symbols file; give it with --binary");
  }
  if (kind == FileKind::kIndexed || kind == FileKind::kRaw) {
    Fail(ErrorCode::kUnsupported, "this is a profile, not a symbols file; write one with `memprofd symbols`");
  }

  // A newer version's entries may look damaged, so the header has the first word.
  std::vector<FunctionSymbol> functions;
  std::exception_ptr damage;
  CheckSymbolsHeader(ParseSymbolsDocument(json, [&](const nlohmann::json& entry) {
    try {
      if (!damage) functions.push_back(SymbolsEntryReader(functions.size()).Read(entry));
    } catch (const Error&) {
      damage = std::current_exception();
    }
  }));
  if (damage) std::rethrow_exception(damage);
  return SymbolTable(std::move(functions));
}

}  // namespace memprofd

#include "proto-json/answers/symbols_file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/format/file_kind.h"
#include "core/source/file_checksums.h"
#include "core/symbols/demangle.h"
#include "proto-json/answers/json_writer.h"
#include "proto-json/answers/symbols_entry.h"
#include "proto-json/answers/symbols_types.h"

namespace memprofd {
namespace {

constexpr std::string_view kSymbolsFormat = "memprofd-symbols";
constexpr std::uint64_t kSymbolsVersion = 1;
// The format needs 6 levels. The rest is room for members that later releases add.
constexpr std::size_t kMaxSymbolsDepth = 16;
// A function with 100,000 calls has under a million.
constexpr std::size_t kMaxValuesOfFunction = 4 << 20;
constexpr std::size_t kMaxCompiledFiles = 1'000'000;
// By CallKind.
constexpr std::array<std::string_view, 4> kCallKindNames = {"inlined", "direct", "forwarding", "indirect"};

void WriteSymbolsEntry(JsonWriter& out, const FunctionSymbol& function, TypeListWriter& types) {
  out.BeginObject().Member("guid", function.guid).Member("symbol", function.symbol);
  out.Member("name", function.name).Member("short_name", function.short_name);
  out.ListMember("definitions", function.definitions, [&](const Definition& definition) {
    out.Member("file", definition.file).Member("line", definition.line);
  });
  if (function.file_md5) out.Member("file_md5", Hex(*function.file_md5));
  out.ArrayMember("positions", function.positions);
  if (!function.calls.empty()) {
    out.Key("calls").BeginArray();
    for (const CallTarget& call : function.calls) {
      out.BeginArray().Value(call.position).Value(kCallKindNames[static_cast<std::size_t>(call.kind)]);
      if (call.kind != CallKind::kIndirect) out.Value(call.callee);
      out.EndArray();
    }
    out.EndArray();
  }
  if (!function.other_files.empty()) {
    out.Key("other_files").BeginArray();
    for (const auto& [position, file] : function.other_files) out.BeginArray().Value(position).Value(file).EndArray();
    out.EndArray();
  }
  types.WriteCallsMember(out, function);
  out.EndObject();
}

// Reads one element of "functions". An unknown member is ignored.
class FunctionEntryReader : SymbolsEntryReader {
 public:
  explicit FunctionEntryReader(std::size_t index) : SymbolsEntryReader("function", index) {}

  FunctionSymbol Read(const nlohmann::json& entry, TypeListReader& types) const {
    FunctionSymbol function{.symbol = Text(entry, "symbol")};
    if (function.symbol.empty()) Refuse("symbol", "a name");
    function.guid = entry.contains("guid") ? ParseGuid(Text(entry, "guid")) : GuidOf(function.symbol);
    function.name = Text(entry, "name");
    function.short_name = Text(entry, "short_name");
    if (function.name.empty()) function.name = Demangle(function.symbol).name;
    if (function.short_name.empty()) function.short_name = Demangle(function.symbol).short_name;
    for (const nlohmann::json& definition : List(entry, "definitions")) {
      if (!definition.is_object()) Refuse("definitions", "a list of objects");
      function.definitions.push_back(
          {std::filesystem::path(Text(definition, "file")).lexically_normal(), NumberIn(definition, "line")});
    }
    if (entry.contains("file_md5")) {
      function.file_md5 = ParseMd5(Text(entry, "file_md5"));
      if (!function.file_md5) Refuse("file_md5", "32 hex digits");
    }
    function.positions = Positions(entry);
    function.typed_calls = types.ReadCalls(*this, entry);
    for (const nlohmann::json& call : List(entry, "calls")) function.calls.push_back(ReadCall(call));
    for (const nlohmann::json& other : List(entry, "other_files")) {
      if (!other.is_array() || other.size() < 3 || !other[2].is_string() ||
          other[2].get_ref<const std::string&>().empty()) {
        Refuse("other_files", "lists of a position and a path");
      }
      function.other_files.push_back({{Number(other[0], "other_files"), Number(other[1], "other_files")},
                                      std::filesystem::path(other[2].get<std::string>()).lexically_normal()});
    }
    return function;
  }

 private:
  // A kind that a later release adds claims nothing, as an indirect call does.
  CallTarget ReadCall(const nlohmann::json& call) const {
    if (!call.is_array() || call.size() < 3 || !call[2].is_string()) Refuse("calls", "lists of a position and a kind");
    const Position position{Number(call[0], "calls"), Number(call[1], "calls")};
    const auto name = std::ranges::find(kCallKindNames, call[2].get_ref<const std::string&>());
    const auto kind =
        name == kCallKindNames.end() ? CallKind::kIndirect : static_cast<CallKind>(name - kCallKindNames.begin());
    if (kind == CallKind::kIndirect) return {position, Guid{}, kind};
    if (call.size() < 4 || !call[3].is_string()) Refuse("calls", "lists that end in the callee's GUID");
    return {position, ParseGuid(call[3].get_ref<const std::string&>()), kind};
  }

  Guid ParseGuid(std::string_view text) const {
    const auto bits = text.starts_with("0x") ? ParseWhole<std::uint64_t>(text.substr(2), 16) : std::nullopt;
    if (!bits) Refuse("guid", "0x and up to 16 hex digits");
    return Guid{*bits};
  }
};

// Builds one element of "functions" or "types" at a time, hands it on and drops it. Of the rest it keeps only the top
// level, with empty lists and objects. nlohmann's own filtering parser takes quadratic time in a long list.
class SymbolsEvents final : public nlohmann::json_sax<nlohmann::json> {
 public:
  using Json = nlohmann::json;

  SymbolsEvents(std::size_t file_bytes, std::function<void(const Json&, bool is_type)> on_entry)
      : file_bytes_(file_bytes), on_entry_(std::move(on_entry)) {}

  const Json& header() const { return header_; }
  std::vector<std::string> TakeCompiledFiles() { return std::move(compiled_files_); }

  bool null() override { return AddScalar(nullptr); }
  bool boolean(bool value) override { return AddScalar(value); }
  bool number_integer(number_integer_t value) override { return AddScalar(value); }
  bool number_unsigned(number_unsigned_t value) override { return AddScalar(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return AddScalar(value); }
  bool string(string_t& value) override {
    if (in_compiled_files_ && open_.size() == 2) {
      if (compiled_files_.size() == kMaxCompiledFiles) {
        Fail(ErrorCode::kTooLarge, "a symbols file may name up to {} compiled files", kMaxCompiledFiles);
      }
      compiled_files_.push_back(std::filesystem::path(value).lexically_normal());
    }
    return AddScalar(value);
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return Open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return Open(Json::value_t::array); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(string_t& name) override {
    key_ = name;
    if (open_.size() == 1) in_types_ = name == "types";
    if (open_.size() == 1) in_entries_ = in_types_ || name == "functions";
    if (open_.size() == 1) in_compiled_files_ = name == "compiled_files";
    return true;
  }
  bool parse_error(std::size_t at, const std::string& /*token*/, const Json::exception& error) override {
    if (dynamic_cast<const Json::out_of_range*>(&error) != nullptr) {
      Fail(ErrorCode::kCorrupt,
           "the symbols file is damaged: a number is too large; write it again with `memprofd symbols`");
    }
    Fail(ErrorCode::kCorrupt, "the symbols file is {} byte {}; write it again with `memprofd symbols`",
         at > file_bytes_ ? "cut short at" : "not valid JSON at", std::min(at, file_bytes_));
  }

 private:
  // Where the next value goes; null if it is of no interest.
  Json* NextPlace() {
    if (open_.size() == 1) {
      const bool is_known = in_entries_ || key_ == "format" || key_ == "version" || key_ == "incomplete";
      return is_known ? &header_[key_] : nullptr;
    }
    if (open_.empty() || !in_entries_) return nullptr;
    if (open_.size() == 2) {
      values_ = 0;
      return &entry_;
    }
    if (++values_ > kMaxValuesOfFunction) {
      Fail(ErrorCode::kTooLarge, "a function in a symbols file may have up to {} values; use --binary instead",
           kMaxValuesOfFunction);
    }
    return open_.back()->is_array() ? &open_.back()->emplace_back() : &(*open_.back())[key_];
  }

  template <typename T>
  bool AddScalar(const T& value) {
    if (Json* const place = NextPlace()) *place = value;
    return EndValue();
  }

  bool Open(Json::value_t type) {
    if (open_.size() > kMaxSymbolsDepth) {
      Fail(ErrorCode::kCorrupt, "the symbols file is damaged: it nests more than {} deep", kMaxSymbolsDepth);
    }
    Json* const place = NextPlace();
    if (place != nullptr) *place = Json(type);
    open_.push_back(place);
    return true;
  }

  bool Close() {
    open_.pop_back();
    return EndValue();
  }

  bool EndValue() {
    if (in_entries_ && open_.size() == 2) on_entry_(entry_, in_types_);
    return true;
  }

  const std::size_t file_bytes_;
  const std::function<void(const Json&, bool)> on_entry_;
  Json header_ = Json::object();
  Json entry_;
  std::vector<Json*> open_;  // The lists and objects around the next value.
  std::string key_;
  std::size_t values_ = 0;
  bool in_entries_ = false;
  bool in_types_ = false;
  bool in_compiled_files_ = false;
  std::vector<std::string> compiled_files_;
};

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
  std::string json = fmt::format(R"({{"format":"{}","version":{},{}"functions":[)", kSymbolsFormat, kSymbolsVersion,
                                 symbols.is_incomplete() ? R"("incomplete":true,)" : "");
  std::string_view separator = "\n";
  TypeListWriter types;
  for (const FunctionSymbol& function : symbols.functions()) {
    JsonWriter entry;
    WriteSymbolsEntry(entry, function, types);
    json.append(std::exchange(separator, ",\n")).append(entry.view());
  }
  separator = "\n],\"types\":[\n";
  for (const std::string& entry : types.entries()) json.append(std::exchange(separator, ",\n")).append(entry);
  if (!symbols.compiled_files().empty()) {
    separator = "\n],\"compiled_files\":[\n";
    for (const std::string& file : symbols.compiled_files()) {
      json.append(std::exchange(separator, ",\n")).append(JsonWriter().Value(file).view());
    }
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
  TypeListReader types;
  SymbolsEvents events(json.size(), [&](const nlohmann::json& entry, bool is_type) {
    if (damage) return;
    try {
      if (is_type) return types.ReadType(entry);
      functions.push_back(FunctionEntryReader(functions.size()).Read(entry, types));
    } catch (const Error&) {
      damage = std::current_exception();
    }
  });
  nlohmann::json::sax_parse(json, &events);
  CheckSymbolsHeader(events.header());
  if (damage) std::rethrow_exception(damage);
  types.RequireComplete();
  return SymbolTable(std::move(functions), {},
                     events.header().value("incomplete", nlohmann::json()) == nlohmann::json(true),
                     events.TakeCompiledFiles());
}

}  // namespace memprofd

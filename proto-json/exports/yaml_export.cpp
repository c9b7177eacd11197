#include <fmt/compile.h>

#include "core/format/data_access.h"
#include "core/format/stack_series.h"
#include "proto-json/answers/json_writer.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

class YamlExporter {
 public:
  YamlExporter(const Profile& profile, const Sink& sink) : profile_(profile), reader_(profile.reader()), sink_(sink) {}

  void Run() {
    Put(profile_.RecordsByGuid().empty() ? "---\nHeapProfileRecords: []\n" : "---\nHeapProfileRecords:\n");
    for (const RecordRef& record : profile_.RecordsByGuid()) WriteRecord(record);
    if (const auto& section = reader_.layout().data_access) WriteDataAccess(ReadDataAccess(*section));
    Put("...\n");
    FlushTo(sink_, text_, 1);
  }

 private:
  void Put(std::string_view text) {
    text_.append(text);
    FlushTo(sink_, text_);
  }

  template <typename Format, typename... Args>
  void Print(const Format& format, const Args&... args) {
    fmt::format_to(fmt::appender(text_), format, args...);
    FlushTo(sink_, text_);
  }

  // A JSON string is a YAML one.
  static std::string Quoted(std::string_view text) { return std::string(JsonWriter().Value(text).view()); }

  void WriteStack(std::string_view key, std::span<const Frame> stack) {
    Print(FMT_COMPILE("      - {}:{}\n"), key, stack.empty() ? " []" : "");
    for (const Frame& frame : stack) {
      Print(FMT_COMPILE("          - {{ Function: 0x{:016x}, LineOffset: {}, Column: {}, IsInlineFrame: {} }}\n"),
            Bits(frame.guid), frame.line_offset, frame.column, frame.is_inline);
    }
  }

  void WriteAlloc(const AllocEntry& entry, std::span<const Frame> stack) {
    WriteStack("Callstack", stack);
    const MemInfo info = reader_.ReadInfo(entry.info_offset);
    Put("        MemInfoBlock: {");
    std::string_view separator;
    for (const Field field : reader_.schema().fields()) {
      Print(FMT_COMPILE("{} {}: {}"), std::exchange(separator, ","), TraitsOf(field).llvm_name, info[field]);
    }
    Put(" }\n");
  }

  void WriteCall(const CallEntry& entry, std::span<const Frame> stack) {
    WriteStack("Frames", stack);
    const std::vector<Guid> callees = reader_.ReadCallees(entry);
    if (!callees.empty()) Put("        CalleeGuids:\n");
    for (const Guid callee : callees) Print(FMT_COMPILE("          - {}\n"), Hex(callee));
  }

  void WriteRecord(const RecordRef& record) {
    const RecordEntries entries = reader_.ReadEntries(record);
    Print(FMT_COMPILE("  - GUID: {}\n"), Hex(record.guid));
    if (!entries.allocs.empty()) Put("    AllocSites:\n");
    stacks_.ForEach(entries.allocs, std::bind_front(&YamlExporter::WriteAlloc, this));
    if (!entries.calls.empty()) Put("    CallSites:\n");
    stacks_.ForEach(entries.calls, std::bind_front(&YamlExporter::WriteCall, this));
  }

  void WriteDataAccess(const DataAccess& data) {
    Put(data.records.empty() ? "DataAccessProfiles:\n  SampledRecords: []\n"
                             : "DataAccessProfiles:\n  SampledRecords:\n");
    for (const DataRecord& record : data.records) {
      Print(FMT_COMPILE("    - {}: {}\n      AccessCount: {}\n"), record.is_literal ? "Hash" : "Symbol",
            record.is_literal ? std::to_string(record.id) : Quoted(data.strings[record.id]), record.access_count);
      if (!record.locations.empty()) Put("      Locations:\n");
      for (const DataLocation& at : record.locations) {
        Print(FMT_COMPILE("        - {{ FileName: {}, Line: {} }}\n"), Quoted(data.strings[at.file]), at.line);
      }
    }
    if (!data.cold_symbols.empty()) Put("  KnownColdSymbols:\n");
    for (const std::string& symbol : data.cold_symbols) Print(FMT_COMPILE("    - {}\n"), Quoted(symbol));
    if (!data.cold_literal_hashes.empty()) Put("  KnownColdStrHashes:\n");
    for (const std::uint64_t hash : data.cold_literal_hashes) Print(FMT_COMPILE("    - {}\n"), hash);
  }

  const Profile& profile_;
  const IndexedReader& reader_;
  const Sink& sink_;
  fmt::memory_buffer text_;
  StackSeries stacks_{reader_};
};

}  // namespace

void ExportYaml(const Profile& profile, const Sink& sink) { YamlExporter(profile, sink).Run(); }

}  // namespace memprofd

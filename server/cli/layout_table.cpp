#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "server/api/results.h"
#include "server/cli/table.h"
#include "server/cli/tables.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kCacheLineBytes = 64;

std::string AccessesCell(const MemberAccesses& accesses) {
  return fmt::format("{}{}{}", accesses.is_saturated ? "≥" : "", HumanCount(accesses.count),
                     accesses.is_shared ? "*" : " ");
}

std::string MemberCell(const TypeMember& member) {
  if (member.kind == TypeMember::kBase) return "base " + member.type;
  if (member.kind == TypeMember::kVtablePointer) return member.type;
  std::string text = fmt::format("{} {}", member.type, member.name);
  if (member.bit_size != 0) text += fmt::format(" : {}, from bit {}", member.bit_size, member.bit_offset);
  return text;
}

std::string MembersTable(const TypeReport& report) {
  const std::vector<TypeMember>& members = report.type->element->members;
  const bool has_accesses = !report.accesses.empty();
  std::vector<TableRow> rows;
  const auto add = [&](std::string offset, std::string size, std::string accesses, std::string text) {
    TableRow& row =
        rows.emplace_back(TableRow{std::move(offset), std::move(size), std::move(accesses), std::move(text)});
    if (!has_accesses) row.erase(row.begin() + 2);
  };
  add("offset", "size", "accesses", "member");
  auto hole = report.holes.begin();
  const auto add_holes_before = [&](std::uint64_t offset) {
    for (; hole != report.holes.end() && hole->offset < offset; ++hole)
      add(HumanCount(hole->offset), HumanCount(hole->size), "", "(padding)");
  };
  std::uint64_t cache_line = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const TypeMember& member = members[i];
    add_holes_before(member.offset);
    if (std::exchange(cache_line, member.offset / kCacheLineBytes) != member.offset / kCacheLineBytes) {
      add("", "", "", fmt::format("--- cache line {} ---", cache_line));
    }
    add(HumanCount(member.offset), (member.is_size_assumed ? "≤" : "") + HumanCount(member.size),
        has_accesses ? AccessesCell(report.accesses[i]) : "", MemberCell(member));
  }
  add_holes_before(UINT64_MAX);
  return Aligned(rows);
}

std::string LayoutNotes(const TypeReport& report) {
  const DataType& type = *report.type->element;
  std::string text;
  const auto note_if = [&](bool holds, const std::string& sentence) {
    text += holds ? Printable(sentence) + '\n' : "";
  };
  note_if(std::ranges::any_of(type.members, &TypeMember::is_size_assumed),
          "≤: the binary only declares this member's type, so the size is the room up to the next.");
  note_if(std::ranges::any_of(report.accesses, &MemberAccesses::is_saturated),
          "≥: the count for one block stops at 255.");
  note_if(std::ranges::any_of(report.accesses, &MemberAccesses::is_shared),
          "*: members within the same 8 bytes share their count.");
  note_if(report.are_accesses_scaled, "The accesses are an estimate from the first 32 KiB of each block.");
  if (report.packing && !report.packing->order.empty()) {
    note_if(true, fmt::format("It would have {} bytes in this order: {}", report.packing->size,
                              MemberOrderOf(*report.packing)));
  }
  if (type.value != nullptr)
    note_if(true, fmt::format("It is for a {}, which has a layout of its own.", type.value->name));
  return text;
}

}  // namespace

std::string LayoutTable(Call& call, const TableOptions& /*options*/) {
  const LayoutResult result = AskLayout(call);
  const TypeReport& report = result.report;
  const DataType& type = *report.type->element;
  std::string text = report.type->name;
  if (type.size != 0) text += fmt::format(": {}", Counted(type.size, "byte"));
  if (!type.members.empty()) text += fmt::format(", {} of them padding", report.padding);
  if (!type.file.empty()) text += fmt::format("  {}:{}", type.file, type.line);
  text = Printable(text) + '\n';
  if (!type.problem.empty()) return text + Printable(fmt::format("It has no layout: {}.", type.problem)) + '\n';
  return text + (type.members.empty() ? "It has no members.\n" : MembersTable(report)) + LayoutNotes(report);
}

}  // namespace memprofd

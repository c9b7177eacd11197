#include "core/symbols/type_layout.h"

#include <algorithm>
#include <deque>
#include <map>

namespace memprofd {
namespace {

std::uint64_t AlignedUp(std::uint64_t offset, std::uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace

std::vector<Hole> HolesOf(const DataType& type) {
  std::vector<Hole> holes;
  std::uint64_t end = 0;
  for (const TypeMember& member : type.members) {
    if (member.offset > end) holes.push_back({end, member.offset - end});
    end = std::max(end, member.end());
  }
  if (!type.members.empty() && type.size > end) holes.push_back({end, type.size - end});
  return holes;
}

std::optional<Packing> PackingOf(const DataType& type) {
  if (type.members.empty() || type.is_union || type.is_flexible) return std::nullopt;
  std::map<std::uint32_t, std::deque<const TypeMember*>, std::greater<>> by_alignment;
  std::uint64_t end = 0;  // Of the bases, or less where the first member lies in the padding of one.
  std::uint64_t data_end = 0;
  for (const TypeMember& member : type.members) {
    if (member.kind != TypeMember::kData) {
      end = std::max(end, member.end());
      continue;
    }
    if (member.bit_size != 0 || member.offset < data_end) return std::nullopt;
    if (by_alignment.empty()) end = std::min<std::uint64_t>(end, member.offset);
    by_alignment[member.alignment].push_back(&member);
    data_end = member.end();
  }
  // Each step takes a member that needs the least padding, and of those one with the widest alignment.
  Packing packing;
  while (!by_alignment.empty()) {
    const auto next =
        std::ranges::min_element(by_alignment, {}, [&](const auto& alike) { return AlignedUp(end, alike.first); });
    end = AlignedUp(end, next->first) + packing.order.emplace_back(next->second.front())->size;
    next->second.pop_front();
    if (next->second.empty()) by_alignment.erase(next);
  }
  packing.size = AlignedUp(std::max<std::uint64_t>(end, 1), type.alignment);
  return packing.size < type.size && !packing.order.empty() ? packing : Packing{type.size};
}

}  // namespace memprofd

#include "core/binary/x86_branches.h"

#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

constexpr std::uint8_t kCallOpcode = 0xe8;
constexpr std::uint8_t kJumpOpcode = 0xe9;
constexpr std::uint8_t kShortJumpOpcode = 0xeb;
constexpr std::uint8_t kEscapeOpcode = 0x0f;  // Conditional jumps follow as 0x80 to 0x8f.
constexpr std::uint8_t kGroupOpcode = 0xff;   // Its ModRM byte selects the operation.
constexpr unsigned kGroupCall = 2;
constexpr unsigned kGroupJump = 4;
constexpr std::uint8_t kModAndRm = 0xc7;
constexpr std::uint8_t kRipRelative = 0x05;

// Of the ModRM byte, with the SIB byte and the displacement that it asks for.
std::size_t OperandLength(std::uint8_t modrm, std::uint8_t sib) {
  const unsigned mod = modrm >> 6;
  if (mod == 3) return 1;
  const bool has_sib = (modrm & 7) == 4;
  const bool lacks_base = mod == 0 && ((has_sib ? sib : modrm) & 7) == 5;
  return 1 + (has_sib ? 1 : 0) + (mod == 1 ? 1 : mod == 2 || lacks_base ? 4 : 0);
}

// The code has at least two bytes.
std::optional<Branch> BranchAt(std::string_view code, std::uint64_t address) {
  const auto opcode = static_cast<std::uint8_t>(code[0]);
  const auto next = static_cast<std::uint8_t>(code[1]);
  Branch branch{.is_call = opcode == kCallOpcode, .operand = Branch::Operand::kRelative, .start = address};
  std::size_t length = 5;
  if (opcode == kGroupOpcode) {
    const unsigned operation = (next >> 3) & 7;
    if (operation != kGroupCall && operation != kGroupJump) return std::nullopt;
    branch.is_call = operation == kGroupCall;
    branch.operand = (next & kModAndRm) == kRipRelative ? Branch::Operand::kSlot : Branch::Operand::kComputed;
    length = 1 + OperandLength(next, code.size() > 2 ? static_cast<std::uint8_t>(code[2]) : 0);
  } else if (opcode == kEscapeOpcode) {
    if (next >> 4 != 8) return std::nullopt;
    length = 6;
  } else if (opcode == kShortJumpOpcode) {
    length = 2;
  }
  if (length > code.size()) return std::nullopt;
  branch.end = address + length;
  if (branch.operand == Branch::Operand::kComputed) return branch;
  const std::int64_t distance = length == 2 ? std::int64_t{next} - (next < 0x80 ? 0 : 0x100)
                                            : LoadUnaligned<std::int32_t>(code.data() + length - 4);
  branch.target = branch.end + static_cast<std::uint64_t>(distance);
  return branch;
}

}  // namespace

std::optional<Branch> BranchScanner::Next() {
  while (offset_ + 1 < code_.size()) {
    const std::size_t at = offset_++;
    switch (static_cast<std::uint8_t>(code_[at])) {
      case kCallOpcode:
      case kJumpOpcode:
      case kShortJumpOpcode:
      case kEscapeOpcode:
      case kGroupOpcode:
        if (const std::optional<Branch> branch = BranchAt(code_.substr(at), address_ + at)) return branch;
        break;
      default:
        break;
    }
  }
  return std::nullopt;
}

void ForEachAddressTaken(std::string_view code, std::uint64_t address,
                         const std::function<void(std::uint64_t, std::uint64_t)>& visit) {
  constexpr char kLoadAddressOpcode = '\x8d';
  for (std::size_t at = 2; at + 4 <= code.size(); ++at) {
    const auto number = static_cast<std::uint64_t>(LoadUnaligned<std::int32_t>(code.data() + at));
    const bool is_relative = code[at - 2] == kLoadAddressOpcode && (code[at - 1] & kModAndRm) == kRipRelative;
    visit(address + at, is_relative ? address + at + 4 + number : number);
  }
}

bool EndsWithCall(std::string_view code) {
  BranchScanner scanner(code, 0);
  while (const std::optional<Branch> branch = scanner.Next()) {
    if (branch->is_call && branch->end == code.size()) return true;
  }
  return false;
}

}  // namespace memprofd

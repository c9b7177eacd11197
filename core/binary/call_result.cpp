#include "core/binary/call_result.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/hash.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxResultSteps = 400;
constexpr std::uint32_t kResultRegister = 1;
constexpr std::uint32_t kCalleeSavedRegisters = 1 << 3 | 1 << 6 | 0xf << 12;

// Of the 64-bit register that has this one, if that is a general one.
std::optional<unsigned> DwarfNumberOf(ZydisRegister part) {
  constexpr std::array<unsigned, 16> kByEncoding = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  const unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) - ZYDIS_REGISTER_RAX;
  return index < kByEncoding.size() ? std::optional(kByEncoding[index]) : std::nullopt;
}

std::uint32_t RegisterBitOf(const ZydisDecodedOperand& operand) {
  const auto number = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? DwarfNumberOf(operand.reg.value) : std::nullopt;
  return number ? 1U << *number : 0;
}

std::optional<CallResult::Memory> MemoryOf(const ZydisDecodedOperand& operand) {
  const auto base = operand.type == ZYDIS_OPERAND_TYPE_MEMORY ? DwarfNumberOf(operand.mem.base) : std::nullopt;
  return base ? std::optional(CallResult::Memory{*base, operand.mem.disp.value}) : std::nullopt;
}

bool IsInFrame(const std::optional<CallResult::Memory>& memory) {
  return memory && (memory->base == CallResult::kFramePointer || memory->base == CallResult::kStackPointer);
}

bool SkipsCookie(ZydisMnemonic mnemonic, const ZydisDecodedOperand& target, const ZydisDecodedOperand& source,
                 std::uint32_t holders) {
  const auto is_cookie = [](std::int64_t bytes) { return bytes == 8 || bytes == 16; };
  if (mnemonic == ZYDIS_MNEMONIC_ADD) {
    return (RegisterBitOf(target) & holders) != 0 && source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           is_cookie(source.imm.value.s);
  }
  const std::optional<CallResult::Memory> address = mnemonic == ZYDIS_MNEMONIC_LEA ? MemoryOf(source) : std::nullopt;
  return address && (holders >> address->base & 1) != 0 && is_cookie(address->displacement);
}

// What holds the result before one instruction.
struct Holders {
  std::uint64_t address = 0;
  std::uint32_t registers = kResultRegister;
  std::vector<CallResult::Memory> slots;
  // The register that was last loaded from the frame with something else, and from where.
  std::uint32_t loaded_register = 0;
  std::optional<CallResult::Memory> loaded_from;

  void Apply(const ZydisDecodedInstruction& instruction, std::span<const ZydisDecodedOperand> operands,
             std::vector<CallResult::Store>& stores) {
    const bool is_move = instruction.mnemonic == ZYDIS_MNEMONIC_MOV && operands[0].size == 64;
    const bool may_move = instruction.meta.category == ZYDIS_CATEGORY_CMOV;
    const std::optional<CallResult::Memory> source = is_move ? MemoryOf(operands[1]) : std::nullopt;
    const bool moves_result = (is_move || may_move) && ((RegisterBitOf(operands[1]) & registers) != 0 ||
                                                        (source && std::ranges::count(slots, *source) != 0));
    if (const auto target = is_move ? MemoryOf(operands[0]) : std::nullopt) {
      std::erase(slots, *target);
      if (moves_result && IsInFrame(target)) slots.push_back(*target);
      if (moves_result)
        stores.push_back({address, *target, 1U << target->base == loaded_register ? loaded_from : std::nullopt});
    }
    std::uint32_t written = instruction.mnemonic == ZYDIS_MNEMONIC_CALL ? ~kCalleeSavedRegisters : 0;
    for (const ZydisDecodedOperand& operand : operands) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0) written |= RegisterBitOf(operand);
    }
    registers = moves_result ? registers | RegisterBitOf(operands[0]) : registers & ~written;
    loaded_register &= ~written;
    if (moves_result || !IsInFrame(source)) return;
    loaded_register = RegisterBitOf(operands[0]);
    loaded_from = source;
  }
};

}  // namespace

CallResult FollowResult(std::string_view function_code, std::uint64_t function_address, std::uint64_t return_address,
                        bool may_skip_cookie) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  CallResult result;
  HashSet<std::uint64_t> seen;
  // Branches take turns, so that a long one does not use up the steps of the others.
  std::vector<Holders> open = {{return_address}};
  for (std::size_t next = 0; next < open.size() && result.steps.size() < kMaxResultSteps; ++next) {
    Holders at = std::move(open[next]);
    const std::uint64_t offset = at.address - function_address;
    if (offset >= function_code.size() || (at.registers == 0 && at.slots.empty())) continue;
    if (!seen.insert(Mix(at.address, at.registers & kResultRegister)).second) continue;
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, &function_code[offset], function_code.size() - offset,
                                           &instruction, operands.data()))) {
      continue;
    }
    result.steps.push_back({at.address, at.registers});
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    result.is_returned |= mnemonic == ZYDIS_MNEMONIC_RET && (at.registers & kResultRegister) != 0;
    if (may_skip_cookie && SkipsCookie(mnemonic, operands[0], operands[1], at.registers)) {
      at.registers |= RegisterBitOf(operands[0]);
    } else {
      at.Apply(instruction, std::span(operands).first(instruction.operand_count), result.stores);
    }
    at.address += instruction.length;
    if (mnemonic != ZYDIS_MNEMONIC_CALL && instruction.raw.imm[0].is_relative != 0) {
      open.emplace_back(at).address += instruction.raw.imm[0].value.u;
    }
    if (mnemonic != ZYDIS_MNEMONIC_RET && mnemonic != ZYDIS_MNEMONIC_JMP && mnemonic != ZYDIS_MNEMONIC_UD2) {
      open.push_back(std::move(at));
    }
  }
  std::ranges::sort(result.steps, {}, &CallResult::Step::address);
  return result;
}

}  // namespace memprofd

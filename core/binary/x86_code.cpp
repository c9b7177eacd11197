#include "core/binary/x86_code.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

namespace memprofd {
namespace {

// Only the length, the mnemonic and the raw fields, which is faster.
bool DecodeBriefly(std::string_view code, ZydisDecodedInstruction& instruction) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return made;
  }();
  return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &instruction));
}

// Calls `visit(offset, instruction)`.
template <typename Visit>
void ForEachInstruction(std::string_view code, Visit visit) {
  ZydisDecodedInstruction instruction;
  for (std::size_t offset = 0; offset < code.size();) {
    const bool is_valid = DecodeBriefly(code.substr(offset), instruction);
    if (is_valid) visit(offset, instruction);
    offset += is_valid ? instruction.length : 1;
  }
}

bool IsRipRelative(const ZydisDecodedInstruction& instruction) {
  return instruction.raw.modrm.mod == 0 && instruction.raw.modrm.rm == 5;
}

std::optional<Branch> BranchOf(const ZydisDecodedInstruction& instruction, std::uint64_t address) {
  Branch branch{
      .is_call = instruction.mnemonic == ZYDIS_MNEMONIC_CALL, .start = address, .end = address + instruction.length};
  if (instruction.raw.imm[0].is_relative != 0) {
    branch.operand = Branch::Operand::kRelative;
    branch.target = branch.end + instruction.raw.imm[0].value.u;
  } else if (!branch.is_call && instruction.mnemonic != ZYDIS_MNEMONIC_JMP) {
    return std::nullopt;
  } else if (IsRipRelative(instruction)) {
    branch.operand = Branch::Operand::kSlot;
    branch.target = branch.end + static_cast<std::uint64_t>(instruction.raw.disp.value);
  }
  return branch;
}

// What an instruction does to the low byte of one register.
struct RegisterEffect {
  enum Kind : std::uint8_t { kKeeps, kSetsConstant, kCopies, kSetsOtherwise };

  Kind kind = kKeeps;
  std::uint8_t constant = 0;
  ZydisRegister source = ZYDIS_REGISTER_NONE;
};

ZydisRegister WholeRegisterOf(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER
             ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value)
             : ZYDIS_REGISTER_NONE;
}

// The register ZYDIS_REGISTER_RSP stands for the top of the stack: -Oz loads a constant by `push` and `pop`.
RegisterEffect EffectOn(ZydisRegister wanted, std::string_view code) {
  constexpr std::array kCalleeSaved = {ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
                                       ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands.data()))) {
    return {RegisterEffect::kSetsOtherwise};
  }
  if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
    return {std::ranges::count(kCalleeSaved, wanted) != 0 ? RegisterEffect::kKeeps : RegisterEffect::kSetsOtherwise};
  }
  const auto writes_wanted = [&](const ZydisDecodedOperand& operand) {
    return WholeRegisterOf(operand) == wanted && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  };
  if (std::ranges::none_of(std::span(operands).first(instruction.operand_count), writes_wanted)) return {};
  const auto loads = [](const ZydisDecodedOperand& source) -> RegisterEffect {
    if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) return {RegisterEffect::kCopies, 0, WholeRegisterOf(source)};
    if (source.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return {RegisterEffect::kSetsOtherwise};
    return {RegisterEffect::kSetsConstant, static_cast<std::uint8_t>(source.imm.value.u)};
  };
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (wanted == ZYDIS_REGISTER_RSP) {
    return mnemonic == ZYDIS_MNEMONIC_PUSH ? loads(operands[0]) : RegisterEffect{RegisterEffect::kSetsOtherwise};
  }
  if (mnemonic == ZYDIS_MNEMONIC_POP) return {RegisterEffect::kCopies, 0, ZYDIS_REGISTER_RSP};
  if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX) {
    return loads(operands[1]);
  }
  const bool is_zeroed = mnemonic == ZYDIS_MNEMONIC_XOR && WholeRegisterOf(operands[1]) == wanted;
  return {is_zeroed ? RegisterEffect::kSetsConstant : RegisterEffect::kSetsOtherwise};
}

}  // namespace

std::optional<Branch> BranchDecoder::Next() {
  ZydisDecodedInstruction instruction;
  for (bool follows_pop = false; !code_.empty();) {
    const bool is_valid = DecodeBriefly(code_, instruction);
    std::optional<Branch> branch = is_valid ? BranchOf(instruction, address_) : std::nullopt;
    const std::size_t length = is_valid ? instruction.length : 1;
    code_.remove_prefix(length);
    address_ += length;
    if (branch) {
      branch->follows_pop = follows_pop;
      return branch;
    }
    follows_pop = is_valid && instruction.mnemonic == ZYDIS_MNEMONIC_POP;
  }
  return std::nullopt;
}

void ForEachAddressTaken(std::string_view code, std::uint64_t address,
                         const std::function<void(std::uint64_t, std::uint64_t)>& visit) {
  ForEachInstruction(code, [&](std::size_t offset, const ZydisDecodedInstruction& instruction) {
    const std::uint64_t at = address + offset;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && IsRipRelative(instruction)) {
      visit(at, at + instruction.length + static_cast<std::uint64_t>(instruction.raw.disp.value));
    } else if (instruction.raw.imm[0].size >= 32 && instruction.raw.imm[0].is_relative == 0) {
      visit(at, instruction.raw.imm[0].value.u);
    }
  });
}

bool EndsWithCall(std::string_view code) {
  ZydisDecodedInstruction instruction;
  for (; !code.empty(); code.remove_prefix(1)) {
    if (!DecodeBriefly(code, instruction)) continue;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && instruction.length == code.size()) return true;
  }
  return false;
}

FunctionFlow::FunctionFlow(std::string_view code, std::uint64_t address) : code_(code), address_(address) {
  bool is_padding = false;
  ForEachInstruction(code, [&](std::size_t offset, const ZydisDecodedInstruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    const std::optional<Branch> branch = BranchOf(instruction, offset);
    if (branch && !branch->is_call && branch->operand == Branch::Operand::kRelative) {
      predecessors_[branch->target].push_back(offset);
    }
    is_padding = mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_UD2 ||
                 (is_padding && mnemonic == ZYDIS_MNEMONIC_NOP);
    if (!is_padding) predecessors_[offset + instruction.length].push_back(offset);
  });
}

// Walks back along every path, to the instruction that last set the register.
std::optional<std::uint8_t> FunctionFlow::ConstantArgument(std::uint64_t call_address, std::size_t index) const {
  constexpr std::array kArguments = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX};
  constexpr std::size_t kMaxSteps = 4096;
  using Step = std::pair<std::uint64_t, ZydisRegister>;  // The register's value before this instruction.
  std::vector<Step> open = {{call_address - address_, kArguments.at(index)}};
  std::set<Step> seen;
  std::optional<std::uint8_t> constant;
  while (!open.empty()) {
    const auto [offset, wanted] = open.back();
    open.pop_back();
    if (!seen.emplace(offset, wanted).second) continue;
    const auto before = predecessors_.find(offset);
    if (offset == 0 || before == predecessors_.end() || seen.size() > kMaxSteps) return std::nullopt;
    for (const std::uint64_t previous : before->second) {
      const RegisterEffect effect = EffectOn(wanted, code_.substr(previous));
      if (effect.kind == RegisterEffect::kSetsOtherwise) return std::nullopt;
      if (effect.kind != RegisterEffect::kSetsConstant) {
        open.emplace_back(previous, effect.kind == RegisterEffect::kCopies ? effect.source : wanted);
      } else if (std::exchange(constant, effect.constant).value_or(effect.constant) != effect.constant) {
        return std::nullopt;
      }
    }
  }
  return constant;
}

}  // namespace memprofd

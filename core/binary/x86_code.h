#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/hash.h"

// What we need to know of x86-64 code, decoded by Zydis. The code has to begin at an instruction. A byte that begins
// none is skipped.
namespace memprofd {

struct Branch {
  enum class Operand : std::uint8_t {
    kRelative,  // `target` is where it leads.
    kSlot,      // `target` is the address of a pointer.
    kComputed,
  };

  bool is_call = false;
  bool follows_pop = false;  // As a tail call does, and the jump of a switch does not.
  Operand operand = Operand::kComputed;
  std::uint64_t start = 0;
  std::uint64_t end = 0;  // A call's return address.
  std::uint64_t target = 0;
};

// Gives the calls and jumps, in order.
class BranchDecoder {
 public:
  BranchDecoder(std::string_view code, std::uint64_t address) : code_(code), address_(address) {}

  std::optional<Branch> Next();

 private:
  std::string_view code_;  // What is left.
  std::uint64_t address_;
};

// Calls `visit(instruction's address, target)` for each constant that may be an address, and each relative `lea`.
void ForEachAddressTaken(std::string_view code, std::uint64_t address,
                         const std::function<void(std::uint64_t at, std::uint64_t target)>& visit);

// Whether the last of these bytes can be the last of a call. They may begin anywhere, and seven are enough to tell.
bool EndsWithCall(std::string_view code);

// The flow of control in one function, by which the arguments of its calls are traced back.
class FunctionFlow {
 public:
  FunctionFlow(std::string_view code, std::uint64_t address);

  bool Contains(std::uint64_t address) const { return address - address_ < code_.size(); }
  // The low byte of the integer argument of that index, from 0 to 3, if every path to the call gives it one constant.
  std::optional<std::uint8_t> ConstantArgument(std::uint64_t call_address, std::size_t index) const;

 private:
  std::string_view code_;
  std::uint64_t address_;
  // The instructions that may run just before each, all by their offsets.
  HashMap<std::uint64_t, std::vector<std::uint64_t>> predecessors_;
};

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

// Calls and jumps in x86-64 code, found by their opcodes without decoding the instructions around them. Every real
// one is found, and so are bytes of other instructions that look alike; a target that is a function tells them apart.
namespace memprofd {

struct Branch {
  enum class Operand : std::uint8_t {
    kRelative,  // `target` is where it leads.
    kSlot,      // `target` is the address of a pointer.
    kComputed,
  };

  bool is_call = false;
  Operand operand = Operand::kComputed;
  std::uint64_t start = 0;  // Of the opcode, after any prefixes.
  std::uint64_t end = 0;    // A call's return address.
  std::uint64_t target = 0;
};

// Gives the branches that lie wholly within `code`, by their start. They may overlap.
class BranchScanner {
 public:
  BranchScanner(std::string_view code, std::uint64_t address) : code_(code), address_(address) {}

  std::optional<Branch> Next();

 private:
  std::string_view code_;
  std::uint64_t address_;
  std::size_t offset_ = 0;
};

// Calls `visit(at, target)` wherever four bytes may be an address: as a constant, or as the operand of a `lea`.
void ForEachAddressTaken(std::string_view code, std::uint64_t address,
                         const std::function<void(std::uint64_t at, std::uint64_t target)>& visit);

// Whether the last of these bytes can be the last of a call. Seven are enough to tell.
bool EndsWithCall(std::string_view code);

}  // namespace memprofd

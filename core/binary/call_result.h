#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace memprofd {

// Where x86-64 code keeps the result of a call. Registers have their numbers in DWARF.
struct CallResult {
  static constexpr unsigned kFirstArgument = 5;
  static constexpr unsigned kFramePointer = 6;
  static constexpr unsigned kStackPointer = 7;

  struct Memory {
    unsigned base = 0;
    std::int64_t displacement = 0;

    friend bool operator==(const Memory&, const Memory&) = default;
  };
  struct Step {
    std::uint64_t address;
    std::uint32_t registers;  // A bit for each that holds it before this instruction.
  };
  struct Store {
    std::uint64_t address;
    Memory target;
    std::optional<Memory> base_source;  // Where the base register came from, as in code that is not optimised.
  };

  std::vector<Step> steps;  // By address.
  std::vector<Store> stores;
  bool is_returned = false;
};

// Follows the result from the call's return address along every branch within the function, for a few hundred
// instructions at most. With `may_skip_cookie`, it goes on as the address one or two words further, where an array of
// `new[]` may start.
CallResult FollowResult(std::string_view function_code, std::uint64_t function_address, std::uint64_t return_address,
                        bool may_skip_cookie);

}  // namespace memprofd

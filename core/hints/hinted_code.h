#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/binary.h"
#include "core/model/hint.h"

namespace memprofd {

// The calls of a program that was built with a profile, through which a stack can be followed from its root to the
// operator new that it now ends in. The build has inlined and cloned functions, so a frame stands for several places.
class HintedCode {
 public:
  // The places that the frames so far may lead to. Empty at the root, and where the stack could not be followed.
  using Places = std::vector<std::uint32_t>;

  // Keeps the calls in the wanted functions. Throws, naming the path, for a file that cannot show hints.
  HintedCode(std::span<const std::string> paths, std::span<const Guid> wanted_sorted, const BinaryOptions& options,
             const std::stop_token& stop);

  // Where the next frame towards the leaf leads.
  void Follow(const Places& from, const Frame& frame, Places& to) const;
  // After the leaf. kUnknown unless all the places agree.
  ActualHint HintAt(const Places& places) const;

  // The wanted functions that it has, and whether each is of the standard library.
  const HashMap<Guid, bool>& functions() const { return functions_; }
  bool has_hints() const { return has_hints_; }
  bool has_clones() const { return has_clones_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  class Reader;

  // The start of a function's code, or a position in it under one chain of inlined calls.
  struct Place {
    Places callees;
    // clang 22 may guard a direct call of a clone by comparing the pointer with the clone's address, which no pointer
    // has. These functions are then reached only by the indirect call.
    std::vector<Guid> never_direct;
    std::optional<std::uint32_t> parent;  // The start, or the inlined call, that it lies in.
    Guid function{};
    std::uint8_t hints = 0;  // One bit for each ActualHint among its calls of operator new.
    bool has_call = false;
    bool may_leave = false;  // By an indirect call, or into another module.
  };

  void Enter(std::uint32_t from, std::uint64_t site, Places& to) const;
  void EnterFromMergedCalls(std::uint32_t beside, std::uint64_t site, Places& to) const;

  std::vector<Place> places_;
  HashMap<std::uint64_t, std::uint32_t> children_;  // By a place and a site.
  HashMap<std::uint64_t, Places> at_site_;
  HashMap<std::uint64_t, Places> at_site_of_original_;  // Those neither inlined nor in a clone.
  HashMap<Guid, bool> functions_;
  bool has_hints_ = false;
  bool has_clones_ = false;
  std::vector<std::string> notes_;
};

}  // namespace memprofd

#pragma once

#include <cstdint>
#include <string_view>

#include "core/file/descriptor.h"

namespace memprofd {

// A read-only mapping that survives the truncation of its file. Touching a page that is gone raises SIGBUS; the
// handler then marks the mapping as poisoned and replaces all of it with zeros, and the reader goes on. Faults
// anywhere else stay fatal.
class GuardedMapping {
 public:
  static constexpr std::size_t kMaxMappings = 16'384;

  GuardedMapping(const Descriptor& file, std::uint64_t size);
  GuardedMapping(const GuardedMapping&) = delete;
  GuardedMapping& operator=(const GuardedMapping&) = delete;
  ~GuardedMapping();

  std::string_view bytes() const { return bytes_; }
  bool IsPoisoned() const;

 private:
  std::string_view bytes_;
  std::size_t slot_ = 0;
};

}  // namespace memprofd

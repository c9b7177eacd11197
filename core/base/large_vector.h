#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace memprofd {

// Zero-filled.
void* AllocateLarge(std::size_t bytes);
void FreeLarge(void* memory, std::size_t bytes) noexcept;

// Takes big blocks straight from the kernel, in huge pages where it has them. Filling a table then costs few page
// faults, and freeing it really returns the memory.
template <typename T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <typename U>
  explicit LargeAllocator(const LargeAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(AllocateLarge(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { FreeLarge(memory, count * sizeof(T)); }

  // Fresh blocks are zero already. Not writing them again leaves their page faults to the threads that fill them.
  // Reused memory is not zero, so LargeVector's `resize` and `emplace_back` pass a value and bypass this.
  template <typename U>
  void construct(U* at) {
    ::new (static_cast<void*>(at)) U;
  }

  friend bool operator==(const LargeAllocator&, const LargeAllocator&) = default;
};

// For arrays that grow with the profile.
template <typename T>
class LargeVector : public std::vector<T, LargeAllocator<T>> {
  using Base = std::vector<T, LargeAllocator<T>>;

 public:
  using Base::Base;

  void resize(std::size_t count, const T& value = T()) { Base::resize(count, value); }
  template <typename... Args>
  T& emplace_back(Args&&... args) {
    return Base::emplace_back(T(std::forward<Args>(args)...));
  }
};

template <typename... Vectors>
std::uint64_t BytesHeldBy(const Vectors&... vectors) {
  return ((vectors.capacity() * sizeof(typename Vectors::value_type)) + ...);
}

}  // namespace memprofd

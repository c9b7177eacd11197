#include "core/model/held.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace memprofd {
namespace {

double Product(std::uint64_t a, std::uint64_t b) { return static_cast<double>(a) * static_cast<double>(b); }
double Ratio(std::uint64_t a, std::uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }
bool IsNear(double value, double wanted, double factor) { return value <= wanted * factor && wanted <= value * factor; }

// Rounds down, and saturates.
std::uint64_t Whole(double value) { return value < 0x1p64 ? static_cast<std::uint64_t>(value) : UINT64_MAX; }

bool HasSeveralSteps(const SizesAndLifetimes& blocks) {
  return blocks.count >= 4 && blocks.min_size > 0 && blocks.max_size >= 8 * blocks.min_size;
}

// A string's buffer has one byte beyond the capacity that doubles.
bool SpansPowerOfTwo(const SizesAndLifetimes& blocks) {
  const auto spans = [](std::uint64_t least, std::uint64_t most) {
    return least > 0 && most % least == 0 && std::has_single_bit(most / least);
  };
  return spans(blocks.min_size, blocks.max_size) || spans(blocks.min_size - 1, blocks.max_size - 1);
}

// If the blocks are the steps of containers that doubled up to the largest size: how many, and in how many steps.
double Containers(const SizesAndLifetimes& blocks) { return Ratio(blocks.total_size, 2 * blocks.max_size); }
double Steps(const SizesAndLifetimes& blocks) { return std::log2(Ratio(blocks.max_size, blocks.min_size)) + 1; }

// Sizes, lifetimes and the count each tell how many containers there are, and have to agree. Sizes that double
// exactly are evidence of their own, so those containers may differ more among themselves.
bool HasGrownAndStayed(const SizesAndLifetimes& blocks) {
  if (!HasSeveralSteps(blocks) || blocks.max_lifetime == 0) return false;
  const double slack = SpansPowerOfTwo(blocks) ? 16 : 2.5;
  return IsNear(static_cast<double>(blocks.count) / Steps(blocks), Containers(blocks), slack) &&
         IsNear(Ratio(blocks.total_lifetime, blocks.max_lifetime), Containers(blocks), slack);
}

}  // namespace

Held& Held::operator+=(const Held& other) {
  return *this = {SaturatingAdd(low, other.low), SaturatingAdd(estimate, other.estimate),
                  SaturatingAdd(high, other.high)};
}

bool CanBoundHeld(const Schema& schema) {
  return schema.Has(Field::kMinSize) && schema.Has(Field::kMaxSize) && schema.Has(Field::kMinLifetime) &&
         schema.Has(Field::kMaxLifetime);
}

Held EstimateHeld(const SizesAndLifetimes& blocks, bool has_bounds) {
  if (blocks.count == 0) return {};
  double estimate = Product(blocks.total_size, blocks.total_lifetime) / static_cast<double>(blocks.count);
  if (!has_bounds) return {.estimate = Whole(estimate / 1000 + 0.5)};

  const double at_largest_size = Product(blocks.max_size, blocks.total_lifetime);
  const double for_longest_life = Product(blocks.total_size, blocks.max_lifetime);
  // Only a container's last buffer lives long, and it has about half of the bytes.
  if (HasGrownAndStayed(blocks)) estimate = std::max(estimate, std::min(at_largest_size, for_longest_life / 2));
  const double low =
      std::max(Product(blocks.min_size, blocks.total_lifetime), Product(blocks.total_size, blocks.min_lifetime));
  const double high = std::min(at_largest_size, for_longest_life);
  // In a file that no runtime wrote, the mean may lie outside its extremes.
  return {Whole(std::min(low, estimate) / 1000), Whole(estimate / 1000 + 0.5),
          Whole(std::ceil(std::max(high, estimate) / 1000))};
}

bool IsDoubling(const SizesAndLifetimes& blocks) {
  return HasSeveralSteps(blocks) && SpansPowerOfTwo(blocks) &&
         IsNear(static_cast<double>(blocks.count) / Steps(blocks), Containers(blocks), 2);
}

}  // namespace memprofd

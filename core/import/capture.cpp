#include "core/import/capture.h"

namespace memprofd {

BlockStatistics& BlockStatistics::operator+=(const BlockStatistics& other) {
  using Self = BlockStatistics;
  for (const auto sum : {&Self::count, &Self::temporary_count, &Self::migrated_count, &Self::overlap_count,
                         &Self::same_start_cpu_count, &Self::same_end_cpu_count, &Self::counted_count, &Self::live_size,
                         &Self::live_count, &Self::peak_size, &Self::growth_count, &Self::growth_size}) {
    this->*sum += other.*sum;
  }
  for (const auto spread : {&Self::size, &Self::accesses, &Self::density, &Self::lifetime_density}) {
    this->*spread += other.*spread;
  }
  lifetime_ns += other.lifetime_ns;
  byte_nanoseconds += other.byte_nanoseconds;
  histogram += other.histogram;
  if (other.last_end_ns > last_end_ns) {
    last_start_ns = other.last_start_ns;
    last_end_ns = other.last_end_ns;
    last_start_cpu = other.last_start_cpu;
    last_end_cpu = other.last_end_cpu;
  }
  return *this;
}

}  // namespace memprofd

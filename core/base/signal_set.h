#pragma once

#include <csignal>
#include <initializer_list>

namespace memprofd {

template <typename Numbers = std::initializer_list<int>>
sigset_t SignalSetOf(const Numbers& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

}  // namespace memprofd

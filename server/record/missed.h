#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/runtime/recorder/protocol.h"

namespace memprofd::record {

// What the recorder knows that it did not see.
class Missed {
 public:
  // A process is about to start this program, has failed to, or is that program and has reported.
  void ExpectProgram(const std::string& path);
  void ForgetProgram(const std::string& path);
  void SeeProgram(const std::string& path);

  void Add(recorder::Blindness blindness, const std::string& path);
  void AddOutOfMemory(std::uint64_t time_ns);
  void AddDamage();

  // One for each cause, with the next step. A snapshot leaves out the programs that may be just starting.
  std::vector<std::string> Lines(const recorder::Header& header, bool is_snapshot) const;

 private:
  struct Expected {
    std::string path;
    std::chrono::steady_clock::time_point time;
  };

  bool TakeExpected(std::string_view name);

  std::multimap<std::string, Expected, std::less<>> expected_;  // By file name, since `execvp` is given no more.
  std::set<std::string> lines_;
};

}  // namespace memprofd::record

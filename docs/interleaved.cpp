// A program that gains from hints. Each of two threads allocates busy and idle blocks in turns, and then loops over
// the busy ones. It prints the memory that the loops touched.
#include <array>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

struct Record {
  std::array<long, 11> fields;
};

[[gnu::noinline]] Record* NewSession() { return new Record(); }
[[gnu::noinline]] Record* NewAuditEntry() { return new Record(); }

void Work(int rounds, std::barrier<>& step) {
  std::vector<Record*> sessions(150'000);
  std::vector<Record*> audit_log(3 * sessions.size());
  for (std::size_t i = 0; i < audit_log.size(); ++i) {
    if (i % 3 == 0) sessions[i / 3] = NewSession();
    audit_log[i] = NewAuditEntry();
  }
  step.arrive_and_wait();
  step.arrive_and_wait();
  for (int round = 0; round < rounds; ++round) {
    for (Record* session : sessions) session->fields[round % 11] += round;
  }
  step.arrive_and_wait();
  step.arrive_and_wait();
  for (Record* record : sessions) delete record;
  for (Record* record : audit_log) delete record;
}

long Mebibytes(const std::string& field) {
  std::ifstream figures("/proc/self/smaps_rollup");
  for (std::string line; std::getline(figures, line);) {
    if (line.starts_with(field)) return std::stol(line.substr(field.size())) / 1024;
  }
  return 0;
}

int main(int count, char** words) {
  const int rounds = count > 1 ? std::atoi(words[1]) : 500;
  std::barrier step(3);
  const std::jthread first(Work, rounds, std::ref(step));
  const std::jthread second(Work, rounds, std::ref(step));
  step.arrive_and_wait();
  std::ofstream("/proc/self/clear_refs") << 1;  // The kernel then notes anew which pages are used.
  step.arrive_and_wait();
  step.arrive_and_wait();
  std::printf("touched %ld MiB of %ld MiB\n", Mebibytes("Referenced:"), Mebibytes("Rss:"));
  step.arrive_and_wait();
}

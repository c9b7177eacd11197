#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/lsp/session.h"

namespace memprofd::lsp {

// The editor at the other end of standard input and output, and the loop of the thread that owns all state.
class Editor {
 public:
  Editor();
  ~Editor();

  // Has `Serve` call the function. From any thread.
  void Post(std::function<void()> completion);
  // An editor that has gone is noticed at the end of the input.
  void Send(const std::string& body);
  // Gives the session's exit status.
  int Serve(Session& session);

 private:
  struct Streams;
  const std::unique_ptr<Streams> streams_;
};

}  // namespace memprofd::lsp

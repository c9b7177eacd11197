#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "server/lsp/answers.h"
#include "server/lsp/backend.h"

namespace memprofd::lsp {

// The language server's use of the public routes. Calls may take long, and may come from any thread. They throw
// kUnavailable where another try could succeed, and kUnsupported with the daemon's reason where it refuses.
class Questions {
 public:
  // An empty `profile` is the default one. `thresholds` is empty or like "&cold_lifetime=5".
  Questions(Backend& backend, std::string profile, std::string thresholds)
      : backend_(backend), profile_(std::move(profile)), thresholds_(std::move(thresholds)) {}

  ProfileState AskState(const std::stop_token& stop) const;
  FileReport AskFile(const ProfileState& state, const std::string& path, const std::stop_token& stop) const;
  std::vector<LineFinding> AskFindings(const std::string& profile, const std::stop_token& stop) const;
  // The few largest through a line.
  std::vector<ContextReport> AskContexts(const std::string& profile, const std::string& file, std::size_t line,
                                         std::optional<Metric> sort, const std::stop_token& stop) const;

 private:
  std::string CommonParameters(const std::string& profile) const;

  Backend& backend_;
  const std::string profile_;
  const std::string thresholds_;
};

}  // namespace memprofd::lsp

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/binary/binary.h"
#include "core/index/profile.h"
#include "core/model/hint.h"

// What a build with -fmemory-profile-use has made of a profile's contexts. It does not depend on thresholds. Files
// that cannot tell are kUnsupported, and errors name the path.
namespace memprofd {

// From the optimised program and its libraries.
struct FollowedHints {
  FollowedHints(const Profile& profile, std::span<const std::string> binaries, const BinaryOptions& options,
                const std::stop_token& stop);

  std::vector<ActualHint> contexts;
  bool has_hints = false;
  bool has_clones = false;
  std::vector<std::string> notes;
};

// From build logs. A context recurs there for each file and each inlined copy, and any of its messages counts.
struct ReportedHints {
  struct Context {
    bool is_matched : 1 = false;
    bool is_matched_as_cold : 1 = false;
    bool is_matched_as_warm : 1 = false;
    bool is_hinted_cold : 1 = false;
  };

  ReportedHints(const Profile& profile, std::span<const std::string> logs, const std::stop_token& stop);

  std::vector<Context> contexts;
  // Which kinds of message there are.
  bool has_matches = false;
  bool has_compile_verdicts = false;
  bool has_link_verdicts = false;
  std::vector<std::string> notes;

  bool has_verdicts() const { return has_compile_verdicts || has_link_verdicts; }
};

struct BuildOutcome {
  std::optional<FollowedHints> followed;
  std::optional<ReportedHints> reported;

  std::uint64_t memory_bytes() const {
    return (followed ? BytesHeldBy(followed->contexts) : 0) + (reported ? BytesHeldBy(reported->contexts) : 0);
  }
};

}  // namespace memprofd

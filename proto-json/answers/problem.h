#pragma once

#include <string>
#include <string_view>

#include "core/base/error.h"

namespace memprofd {

inline constexpr std::string_view kProblemContentType = "application/problem+json";

// The kinds of RFC 9457 problem that the server answers with.
struct ProblemKind {
  int status;
  std::string_view code;
  std::string_view title;
};

namespace problems {
inline constexpr ProblemKind kBadRequest{400, "bad_request", "Bad request"};
inline constexpr ProblemKind kNeedsSymbols{400, "needs_symbols", "Symbols are needed"};
inline constexpr ProblemKind kUnauthorized{401, "unauthorized", "A token is needed"};
inline constexpr ProblemKind kForbiddenHost{403, "forbidden_host", "Host not allowed"};
inline constexpr ProblemKind kNotFound{404, "not_found", "Not found"};
inline constexpr ProblemKind kMethodNotAllowed{405, "method_not_allowed", "Method not allowed"};
inline constexpr ProblemKind kAmbiguousName{409, "ambiguous_name", "Ambiguous name"};
inline constexpr ProblemKind kProfileChanged{409, "profile_changed", "The profile has changed"};
inline constexpr ProblemKind kTargetTooLong{414, "target_too_long", "Target too long"};
inline constexpr ProblemKind kTooLarge{422, "too_large", "Too large"};
inline constexpr ProblemKind kWrongBuild{422, "wrong_build", "The build cannot be verified"};
inline constexpr ProblemKind kHeadersTooLarge{431, "headers_too_large", "Headers too large"};
inline constexpr ProblemKind kCorruptProfile{500, "corrupt_profile", "Damaged profile"};
inline constexpr ProblemKind kInternal{500, "internal", "Internal error"};
inline constexpr ProblemKind kUnavailable{503, "unavailable", "Unavailable"};
}  // namespace problems

ProblemKind ProblemKindOf(ErrorCode code);

std::string ProblemJson(const ProblemKind& kind, std::string_view detail);
// Adds the error's `offset`, and its `candidates` (ambiguous) or `suggestions` (not found).
std::string ProblemJson(const Error& error);

}  // namespace memprofd

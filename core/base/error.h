#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memprofd {

enum class ErrorCode {
  kBadRequest,      // A parameter, flag or setting is wrong.
  kNeedsSymbols,    // The question needs names, and there are none.
  kNotFound,        // No such profile, function, file or context.
  kAmbiguous,       // A name fits several things.
  kProfileChanged,  // The request pinned a revision that is no longer served.
  kTooLarge,        // Past a stated limit of size, depth or work.
  kCorrupt,         // A file of the right kind is damaged.
  kUnsupported,     // A file is of another kind, or of a version that is not known.
  kWrongBuild,      // An optimised binary or a build log cannot show the hints of a profile.
  kSystem,          // The operating system refused.
  kUnavailable,     // Worth another try: a file is being written, or the server is busy.
  kCancelled,       // Nobody waits for the answer any more.
  kInternal,        // A bug of ours.
};

// What a name may have meant: a function, or a source file alone.
struct Candidate {
  std::optional<std::uint64_t> id;  // Of a function.
  std::string name;
  std::string symbol;
  std::string file;
  std::uint32_t line = 0;
};

// The one exception type of the project. Its message is one line that gives the cause and, where there is one,
// the next step. It becomes a problem document at the route table and an exit status in `main`.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, std::vector<Candidate> candidates = {})
      : std::runtime_error(message), code_(code), candidates_(std::move(candidates)) {}

  static Error Corrupt(std::string_view part, std::uint64_t offset, std::string_view problem);
  // "cannot <action> <path>: <strerror(error_number)>".
  static Error System(std::string_view action, std::string_view path, int error_number);

  // The same error with "<subject>: " before its message.
  Error About(std::string_view subject) const;

  ErrorCode code() const { return code_; }
  // Whether another try may succeed on the same input.
  bool is_transient() const {
    return code_ == ErrorCode::kSystem || code_ == ErrorCode::kUnavailable || code_ == ErrorCode::kCancelled;
  }
  const std::vector<Candidate>& candidates() const { return candidates_; }
  // Where in the file the damage is.
  std::optional<std::uint64_t> offset() const { return offset_; }

 private:
  ErrorCode code_;
  std::vector<Candidate> candidates_;
  std::optional<std::uint64_t> offset_;
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, fmt::format_string<Args...> text, Args... args) {
  throw Error(code, fmt::vformat(text, fmt::make_format_args(args...)));
}

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void FailCorrupt(std::string_view part, std::uint64_t offset,
                                                        fmt::format_string<Args...> text, Args... args) {
  throw Error::Corrupt(part, offset, fmt::vformat(text, fmt::make_format_args(args...)));
}

// Gives what `work` does. An Error that it throws gets "<subject>: " before its message.
template <typename Work>
auto WithSubject(std::string_view subject, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.About(subject);
  }
}

inline void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) Fail(ErrorCode::kCancelled, "the work was cancelled");
}

}  // namespace memprofd

#include "core/hints/build_outcome.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/advice.h"
#include "core/base/parallel.h"
#include "core/file/mapped_file.h"
#include "core/file/read_intact.h"
#include "core/format/compiler_log.h"
#include "core/hints/hinted_code.h"

namespace memprofd {
namespace {

// Any two C++ programs share much of the standard library, so that is no evidence. Nor is a function without lines,
// as those of the system's libraries are.
void RequireSameProgram(const HintedCode& code, std::span<const Frame> frames, std::span<const std::string> binaries) {
  HashSet<Guid> evidence;
  for (const Frame& frame : frames) {
    if (frame.line_offset != 0 || frame.column != 0) evidence.insert(frame.guid);
  }
  std::size_t own = 0;
  for (const auto& [function, is_standard] : code.functions()) {
    if (is_standard) evidence.erase(function);
    own += evidence.count(function);
  }
  if (own * 2 >= evidence.size()) return;
  Fail(ErrorCode::kUnsupported, "{} has only {} of the profile's {} functions{}",
       fmt::format("{}", fmt::join(binaries, " with ")), own, evidence.size(),
       Advice(NextStep::kGiveOptimizedLibraries));
}

// Matches the messages of build logs to the contexts.
class ReportReader {
 public:
  ReportReader(const Profile& profile, ReportedHints& report, const std::stop_token& stop)
      : table_(profile.Contexts(stop)), report_(report), stop_(stop), firsts_(table_.size()) {
    report.contexts.resize(table_.size());
    profile.ForEachId([&](ContextIndex context, ContextId id) { firsts_[context] = Bits(id); }, stop);
    for (ContextIndex context{}; context < table_.size(); ++context) {
      firsts_[context] = by_id_.try_emplace(ContextId{firsts_[context]}, context).first->second;
      for (const Observation& seen : table_.ObservationsOf(context))
        sizes_.insert(Mix(firsts_[context], seen.total_size));
    }
  }

  void Read(const std::string& path) {
    const MappedFile file(path, {.stop = stop_});
    const auto note = [this](const CompilerMessage& message) { Note(message); };
    ReadIntact(file, [&] { ReadCompilerLog(file.bytes(), note, stop_); });
  }

  void Finish(const std::string& paths) {
    if (known_ + foreign_ == 0) {
      Fail(ErrorCode::kUnsupported, "{} has no message about a MemProf context{}", paths,
           Advice(NextStep::kKeepBuildLog));
    }
    if (known_ < foreign_) {
      Fail(ErrorCode::kUnsupported,
           "{} is from a build with another profile: {} of its {} messages are about contexts that this one lacks; "
           "give the profile of -fmemory-profile-use",
           paths, foreign_, known_ + foreign_);
    }
    for (ContextIndex context{}; context < table_.size(); ++context) {
      report_.contexts[context] = report_.contexts[firsts_[context]];
    }
    if (torn_ > 0) {
      report_.notes.push_back(fmt::format(
          "{} messages of {} are torn by parallel jobs, so reported_size may be too low; build with ninja or make -O",
          torn_, paths));
    } else if (foreign_ + resized_ > 0) {
      report_.notes.push_back(
          fmt::format("{} messages of {} have an id or a size that the profile lacks, so the build used another "
                      "recording, or the log holds several builds",
                      foreign_ + resized_, paths));
    }
  }

 private:
  void Note(const CompilerMessage& message) {
    using Kind = CompilerMessage::Kind;
    const auto found = by_id_.find(message.id);
    if (message.kind != Kind::kFragment) ++(found == by_id_.end() ? foreign_ : known_);
    if (found == by_id_.end()) return;
    // The compiler names no context that it has not matched.
    ReportedHints::Context& context = report_.contexts[found->second];
    context.is_matched = true;
    if (message.kind == Kind::kMatch) {
      report_.has_matches = true;
      context.is_matched_as_cold |= message.is_cold;
      context.is_matched_as_warm |= !message.is_cold;
      resized_ += sizes_.contains(Mix(found->second, message.size)) ? 0 : 1;
    } else {
      torn_ += message.kind == Kind::kFragment ? 1 : 0;
      report_.has_compile_verdicts |= message.kind == Kind::kCompileVerdict;
      report_.has_link_verdicts |= message.kind == Kind::kLinkVerdict;
      context.is_hinted_cold |= message.is_cold;
    }
  }

  const ContextTable& table_;
  ReportedHints& report_;
  const std::stop_token& stop_;
  LargeVector<std::uint64_t> firsts_;  // Each context's id, and then the first context with that id.
  HashMap<ContextId, ContextIndex> by_id_;
  HashSet<std::uint64_t> sizes_;  // By such a first context and the size of an observation.
  std::uint64_t known_ = 0;
  std::uint64_t foreign_ = 0;
  std::uint64_t resized_ = 0;
  std::uint64_t torn_ = 0;
};

}  // namespace

FollowedHints::FollowedHints(const Profile& profile, std::span<const std::string> binaries,
                             const BinaryOptions& options, const std::stop_token& stop)
    : contexts(profile.Contexts(stop).size()) {
  const std::span<const Guid> functions = profile.Functions().guids();
  std::vector<Guid> wanted(functions.begin(), functions.end());
  std::ranges::sort(wanted);
  const HintedCode code(binaries, wanted, options, stop);
  RequireSameProgram(code, profile.Frames().frames(), binaries);
  has_hints = code.has_hints();
  has_clones = code.has_clones();
  notes = code.notes();

  const std::span<const Frame> frames = profile.Frames().frames();
  const std::span<const TreeSlice> slices = profile.Tree(stop).slices();
  RunInParts(slices.size(), PartsFor(contexts.size()), [&](std::size_t, std::size_t begin, std::size_t end) {
    std::vector<HintedCode::Places> above;  // By level.
    for (const TreeSlice& slice : slices.subspan(begin, end - begin)) {
      ThrowIfStopped(stop);
      for (std::size_t context = 0; context < slice.size(); ++context) {
        const std::size_t depth = slice.DepthOf(context);
        above.resize(std::max(above.size(), depth + 1));
        for (std::size_t level = slice.SharedBy(context); level < depth; ++level) {
          code.Follow(above[level], frames[slice.FrameAt(context, level)], above[level + 1]);
        }
        contexts[slice.ContextAt(context)] = code.HintAt(above[depth]);
      }
    }
  });
}

ReportedHints::ReportedHints(const Profile& profile, std::span<const std::string> logs, const std::stop_token& stop) {
  ReportReader reader(profile, *this, stop);
  for (const std::string& path : logs) WithSubject(path, [&] { reader.Read(path); });
  reader.Finish(fmt::format("{}", fmt::join(logs, " with ")));
}

}  // namespace memprofd

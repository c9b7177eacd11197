#include "core/index/names.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "core/base/advice.h"
#include "core/base/hash.h"
#include "core/base/vectors.h"
#include "core/source/source_map.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxFileCandidates = 50;

std::string_view LastComponentOf(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

// Twice the number of trailing components in common, plus one if they are all that `known` has.
std::size_t SuffixScore(const std::filesystem::path& known, const std::filesystem::path& asked) {
  const std::vector<std::filesystem::path> left(known.begin(), known.end());
  const std::vector<std::filesystem::path> right(asked.begin(), asked.end());
  const auto rest = std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).first;
  return 2 * (rest - left.rbegin()) + (rest == left.rend() ? 1 : 0);
}

}  // namespace

std::vector<Edge> EdgesOf(const Profile& profile, const std::stop_token& stop) {
  HashSet<std::uint64_t> seen;
  std::vector<Edge> edges;
  try {
    const ContextTable& contexts = profile.Contexts(stop);
    const std::span<const Frame> frames = profile.Frames().frames();
    StackCursor cursor(profile.Frames());
    for (ContextIndex context{}; context < contexts.size(); ++context) {
      ThrowIfStopped(stop);
      const std::span<const FrameIndex> stack = cursor.Read(contexts.PositionOf(context));
      for (std::size_t i = 0; i < stack.size() && i + cursor.kept() <= stack.size(); ++i) {
        const FrameIndex callee = i == 0 ? kNoFrame : stack[i - 1];
        if (!seen.insert(std::uint64_t{stack[i]} << 32 | callee).second) continue;
        const Frame& frame = frames[stack[i]];
        edges.push_back({frame.guid, {frame.line_offset, frame.column}, i == 0 ? Guid{} : frames[callee].guid});
      }
    }
  } catch (const Error& error) {
    if (error.is_transient()) throw;
    return {};
  }
  SortDistinct(edges);
  return edges;
}

Names::Names(const Profile& profile, SymbolTable symbols, std::span<const std::string> system_prefixes,
             std::optional<Fit> fit)
    : symbols_(std::move(symbols)),
      fit_(fit ? std::move(*fit) : AssessFit(symbols_, profile.Frames().frames())),
      types_(profile, symbols_, system_prefixes),
      files_(1) {
  const FunctionTable& functions = profile.Functions();
  std::unordered_map<std::string_view, FileIndex> by_path = {{"", FileIndex{}}};
  const auto number = [&](std::string_view path) {
    const auto [found, is_new] = by_path.try_emplace(path, static_cast<FileIndex>(files_.size()));
    if (is_new) {
      files_.push_back({path, IsSystemFile(path, system_prefixes)});
      by_file_name_.emplace(LastComponentOf(path), found->second);
    }
    return found->second;
  };
  for (const Guid guid : functions.guids()) {
    const FunctionSymbol* symbol = symbols_.Find(guid);
    const FileIndex file = number(symbol != nullptr ? symbol->file() : "");
    files_[file].functions.push_back(static_cast<FunctionIndex>(of_function_.size()));
    of_function_.push_back({symbol, file});
  }

  // Of a program that the system supplies, nothing would be left to see.
  if (std::ranges::all_of(files_, [](const SourceFile& file) { return file.is_system || file.functions.empty(); })) {
    for (SourceFile& file : files_) file.is_system = false;
  }
  has_system_files_ = std::ranges::any_of(files_, &SourceFile::is_system);

  const std::span<const Frame> frames = profile.Frames().frames();
  of_frame_.resize(frames.size());
  for (FrameIndex frame{}; frame < frames.size(); ++frame) {
    const FunctionIndex function = functions.Of(frame);
    const FunctionSymbol* symbol = SymbolOf(function);
    if (symbol == nullptr) continue;
    const Frame& at = frames[frame];
    const FileIndex file = of_frame_[frame] =
        symbol->other_files.empty() ? FileOf(function) : number(symbol->FileAt(at.line_offset, at.column));
    if (file != FileOf(function)) files_[file].functions.push_back(function);
    if (const auto line = symbol->LineAt(at.line_offset); line && file != 0)
      files_[file].lines.emplace_back(*line, function);
  }
  for (SourceFile& file : files_) {
    SortDistinct(file.functions);
    std::ranges::sort(file.lines);
  }
  for (const std::string& path : symbols_.compiled_files()) {
    if (by_path.contains(path)) continue;
    by_file_name_.emplace(LastComponentOf(path), static_cast<FileIndex>(files_.size()));
    files_.push_back({path});
  }
}

std::optional<Allocator> Names::AllocatorOf(const Frame& leaf) const {
  const FunctionSymbol* const function = symbols_.Find(leaf.guid);
  return function == nullptr ? std::nullopt : AllocatorAt(*function, {leaf.line_offset, leaf.column});
}

FileIndex Names::FindFile(std::string_view path) const {
  const std::filesystem::path asked = NormalPath(path);
  std::size_t best_score = 0;
  std::map<std::string_view, FileIndex> best;
  for (auto [at, end] = by_file_name_.equal_range(LastComponentOf(path)); at != end; ++at) {
    const std::string_view known = files_[at->second].path;
    // Of two that fit alike, one that allocates wins.
    const std::size_t score =
        2 * SuffixScore(NormalPath(known), asked) + (files_[at->second].functions.empty() ? 0 : 1);
    if (score > best_score) best.clear();
    best_score = std::max(best_score, score);
    if (score == best_score) best.emplace(known, at->second);
  }
  if (best.empty()) {
    Fail(ErrorCode::kNotFound, "no frame of the profile is in a file like '{}'{}", path, Advice(NextStep::kListFiles));
  }
  if (best.size() == 1) return best.begin()->second;
  std::vector<Candidate> candidates;
  for (const auto& [known, index] : best) {
    if (candidates.size() < kMaxFileCandidates) candidates.push_back({.file = std::string(known)});
  }
  throw Error(ErrorCode::kAmbiguous, fmt::format("'{}' fits {} files; give more of the path", path, best.size()),
              std::move(candidates));
}

std::uint64_t Names::memory_bytes() const {
  std::uint64_t bytes = symbols_.memory_bytes() + types_.memory_bytes() + BytesHeldBy(of_function_, of_frame_, files_);
  for (const SourceFile& file : files_) bytes += BytesHeldBy(file.functions, file.lines);
  return bytes;
}

}  // namespace memprofd

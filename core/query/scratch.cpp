#include "core/query/scratch.h"

#include "core/base/parallel.h"

namespace memprofd {
namespace {

std::uint64_t MaxContexts(const Profile& profile) {
  if (const ContextTable* contexts = profile.built_contexts()) return contexts->size();
  // Each has an entry, and a stack with its length and a frame.
  constexpr std::uint64_t kMinStackBytes = 12;
  return profile.reader().file().size() / (profile.schema().entry_bytes() + kMinStackBytes);
}

std::uint64_t MaxFrames(const Profile& profile) {
  if (profile.built_contexts() != nullptr) return profile.Frames().frames().size();
  const IndexedReader& reader = profile.reader();
  return reader.has_radix_stacks() ? reader.radix_stacks().frame_count() : reader.hashed_stacks().frame_count();
}

}  // namespace

std::uint64_t IndexBuildBytes(const Profile& profile) {
  if (profile.built_contexts() != nullptr) return 0;
  // A context's entry, place and leaf function; a frame's hash and number; four bits for each position.
  return MaxContexts(profile) * 24 + MaxFrames(profile) * 24 + profile.reader().position_limit() / 2;
}

std::uint64_t PassScratchBytes(const Profile& profile) {
  // A list of contexts with their sort keys, or a row for each place in each thread.
  const std::uint64_t contexts = MaxContexts(profile);
  return contexts * 24 + MaxFrames(profile) * (PartsFor(contexts) + 1) * sizeof(SelfAndTotal);
}

std::uint64_t FlameScratchBytes(const Profile& profile) {
  // A context's cursor before and after a step, and its flag; a function's key, GUID and sums.
  return MaxContexts(profile) * 24 + MaxFrames(profile) * 96;
}

std::uint64_t HintScratchBytes(const Profile& profile) {
  // For each context: its hint, two hashes, its walker, and its slots in the tables of one site. For each frame: its
  // site and its inlined variant.
  return MaxContexts(profile) * 128 + MaxFrames(profile) * 96 + PassScratchBytes(profile);
}

}  // namespace memprofd

#include "server/runtime/recorder/unwinder.h"

#include <unwind.h>

#include <algorithm>
#include <atomic>

#include "server/runtime/recorder/frame_rule.h"

namespace memprofd::recorder {
namespace {

FrameRules frame_rules;
std::atomic<std::uint32_t> unload_count;

Address WordAt(Address address) { return *PointerAt<const Address>(address); }

struct Registers {
  explicit Registers(const EntryFrame* entry)
      : return_address(entry->return_address),
        stack_pointer(AddressOf(entry + 1)),
        frame_pointer(entry->frame_pointer) {}

  // Goes to the caller by a simple rule, and tells where its frame pointer was saved. False if the frame pointer is
  // not what the tables say, as in faulty assembly.
  bool Step(FrameRule rule, Address& saved_frame_pointer_at) {
    constexpr std::uint64_t kMaxFrameBytes = 1 << 30;
    const Address base = rule.kind == FrameRule::kFromFramePointer ? frame_pointer : stack_pointer;
    const Address above = base + rule.frame_words * sizeof(Address);
    if (above - stack_pointer - 1 >= kMaxFrameBytes) return false;
    saved_frame_pointer_at = rule.frame_pointer_words == 0 ? 0 : above - rule.frame_pointer_words * sizeof(Address);
    if (saved_frame_pointer_at != 0) frame_pointer = WordAt(saved_frame_pointer_at);
    return_address = WordAt(above - sizeof(Address));
    stack_pointer = above;
    return true;
  }

  Address return_address;
  Address stack_pointer;
  Address frame_pointer;
};

}  // namespace

[[gnu::always_inline]] inline void Unwinder::TakeNewFrames(std::uint32_t kept, std::uint32_t count) {
  kept_ = depth_ = kept;
  bool caller_needs_frame_pointer = kept > 0 && frames_[kept - 1].needs_frame_pointer;
  while (count > 0) {
    const Frame& found = new_frames_[--count];
    const Address saved_at = caller_needs_frame_pointer ? found.saved_frame_pointer_at : 0;
    caller_needs_frame_pointer = found.needs_frame_pointer || (caller_needs_frame_pointer && saved_at == 0);
    frames_[depth_++] = {found.return_address, found.stack_pointer, found.frame_pointer, saved_at,
                         caller_needs_frame_pointer};
  }
}

// Gives the index of the innermost frame whose caller has changed, or 0.
std::uint32_t Unwinder::CheckCallers(std::uint32_t index) const {
  for (; index > 0; --index) {
    const Frame& caller = frames_[index - 1];
    const Address saved_at = frames_[index].saved_frame_pointer_at;
    if (WordAt(caller.stack_pointer - sizeof(Address)) != caller.return_address) break;
    if (saved_at != 0 && WordAt(saved_at) != caller.frame_pointer) break;
  }
  return index;
}

[[gnu::always_inline]] inline bool Unwinder::WalkByRules(const EntryFrame* entry) {
  Registers at(entry);
  std::uint32_t candidates = is_reusable_ ? depth_ : 0;  // The old frames that the walk may still meet.
  std::uint32_t count = 0;
  bool is_whole = false;
  while (count < kMaxFrames) {
    while (candidates > 0 && frames_[candidates - 1].stack_pointer < at.stack_pointer) --candidates;
    if (candidates > 0) {
      const Frame& old = frames_[candidates - 1];
      if (old.stack_pointer == at.stack_pointer && old.return_address == at.return_address &&
          (!old.needs_frame_pointer || old.frame_pointer == at.frame_pointer) && candidates + count <= kMaxFrames) {
        const std::uint32_t changed = CheckCallers(candidates - 1);
        if (changed == 0) {
          TakeNewFrames(candidates, count);
          return true;
        }
        candidates = changed;
      }
    }
    const FrameRule rule = frame_rules.At(at.return_address);
    if (rule.kind == FrameRule::kComplex) return false;
    Frame& frame = new_frames_[count++];
    frame = {at.return_address, at.stack_pointer, at.frame_pointer, 0, rule.kind == FrameRule::kFromFramePointer};
    is_whole = rule.kind == FrameRule::kOutermost;
    if (is_whole || !at.Step(rule, frame.saved_frame_pointer_at)) break;
  }
  is_reusable_ = is_whole;
  is_cut_ = !is_whole && count == kMaxFrames;
  TakeNewFrames(0, count);
  return true;
}

void Unwinder::WalkGenerally(const EntryFrame* entry) {
  struct Walk {
    Address start;
    std::span<Frame> frames;
    std::uint32_t count = 0;
    bool is_cut = false;
  } walk{AddressOf(entry + 1), new_frames_};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        Walk& state = *static_cast<Walk*>(data);
        int is_interrupted = 0;
        const Address address = _Unwind_GetIPInfo(context, &is_interrupted);
        if (address == 0 || (state.count == 0 && _Unwind_GetCFA(context) != state.start)) return _URC_NO_REASON;
        state.is_cut = state.count == state.frames.size();
        if (state.is_cut) return _URC_END_OF_STACK;
        // The reader takes the byte before each address, and a signal leaves that of the instruction itself.
        state.frames[state.count++] = {.return_address = address + is_interrupted};
        return _URC_NO_REASON;
      },
      &walk);
  is_reusable_ = false;
  is_cut_ = walk.is_cut;
  TakeNewFrames(0, walk.count);
}

void Unwinder::Unwind(const EntryFrame* entry, bool is_general) {
  if (const std::uint32_t count = unload_count.load(std::memory_order_acquire); count != unload_count_) {
    unload_count_ = count;
    Forget();
  }
  if (is_general || !WalkByRules(entry)) WalkGenerally(entry);
}

bool IsCalledFrom(const EntryFrame* entry, std::span<const AddressRange> functions, int count) {
  Registers at(entry);
  for (Address unused = 0; count > 0; --count) {
    if (std::ranges::any_of(functions, [&](AddressRange one) { return one.Contains(at.return_address); })) return true;
    const FrameRule rule = frame_rules.At(at.return_address);
    if (rule.kind == FrameRule::kOutermost || rule.kind == FrameRule::kComplex || !at.Step(rule, unused)) break;
  }
  return false;
}

void ForgetUnloadedCode() {
  frame_rules.Clear();
  unload_count.fetch_add(1, std::memory_order_release);
}

}  // namespace memprofd::recorder

#include "server/record/event_stream.h"

#include <cstring>

#ifdef __x86_64__
#include <x86intrin.h>
#endif

namespace memprofd::record {

std::string Event::TextAfter(std::size_t numbers) const {
  const std::span<const std::uint64_t> rest = words.subspan(std::min(numbers, words.size()));
  const auto* const text = reinterpret_cast<const char*>(rest.data());
  return {text, strnlen(text, rest.size_bytes())};
}

EventStream::EventStream(SharedFile& file)
    : file_(file), start_(std::chrono::steady_clock::now()), start_ticks_(ReadTicks()) {}

std::uint64_t EventStream::ReadTicks() const {
#ifdef __x86_64__
  if (file_.uses_cycle_counter()) {
    _mm_lfence();
    const std::uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
  }
#endif
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void EventStream::BeginRound() {
  recorder::Header& header = file_.header();
  ended_.clear();
  opened_.clear();
  runs_.clear();
  order_.clear();
  // A thread that has ended by now has no event after this round's time.
  for (std::uint32_t ring = 0; ring < rings_.size(); ++ring) {
    if (rings_[ring].is_open && header.rings[ring].writer.HasEnded()) ended_.push_back(ring);
  }
  round_ns_ = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
  EventRun run;
  run.round_ticks_ = ReadTicks();
  run.round_ns_ = round_ns_;
  run.nanoseconds_per_tick_ =
      (__uint128_t{round_ns_} << 32) / std::max<std::uint64_t>(run.round_ticks_ - start_ticks_, 1);

  rings_.resize(std::clamp<std::size_t>(header.rings_in_use, rings_.size(), file_.max_rings()));
  for (std::uint32_t index = 0; index < rings_.size(); ++index) {
    Ring& ring = rings_[index];
    recorder::RingState& state = header.rings[index];
    if (!ring.is_open && state.use != recorder::RingState::kOpen) continue;
    if (!std::exchange(ring.is_open, true)) opened_.push_back(index);
    const std::uint64_t end = state.written.load(std::memory_order_acquire);
    if (end == ring.position) continue;
    if (end - ring.position > recorder::kRingWords) has_damage_ = ring.is_damaged = true;
    run.words_ = file_.RingWords(index);
    run.position_ = ring.is_damaged ? end : ring.position;
    run.end_ = end;
    run.max_ticks_ = std::ranges::binary_search(ended_, index) ? run.round_ticks_ : UINT64_MAX - 1;
    run.ring_ = index;
    run.Peek();
    run.ticks_ <= run.round_ticks_ ? runs_.push_back(run) : EndRun(run);
  }
  for (EventRun& one : runs_) order_.push_back(&one);
  std::ranges::sort(order_, {}, &EventRun::ticks_);
}

void EventStream::EndRun(const EventRun& run) {
  Ring& ring = rings_[run.ring_];
  if (run.ticks_ == UINT64_MAX && run.position_ != run.end_) has_damage_ = ring.is_damaged = true;
  ring.position = ring.is_damaged ? run.end_ : run.position_;
  SharedFile::MarkRead(file_.header().rings[run.ring_], ring.position);
}

}  // namespace memprofd::record

#include "server/record/collector.h"

#include <algorithm>

#include "server/record/system_memory.h"

namespace memprofd::record {
namespace {

using recorder::EventKind;

constexpr std::uint64_t kMinSamplePeriodNs = 5'000'000;
constexpr std::uint64_t kCheckPeriodNs = 50'000'000;
constexpr std::size_t kReserveBytes = 32 << 20;

}  // namespace

Collector::Collector(const std::vector<std::string>& command, const RecorderOptions& options) : file_(options) {
  capture_.run.command = command;
  capture_.run.started_unix_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  reserve_.reserve(kReserveBytes);
}

void Collector::Wait() const {
  // Nothing tells when a process has ended, so one that is about to is looked at more often.
  const bool is_ending = std::ranges::any_of(processes_, [](const auto& one) { return one.second.is_ending; });
  file_.Wait(std::chrono::milliseconds(is_ending || processes_.empty() ? 1 : 10));
}

void Collector::Stop() {
  reserve_ = std::vector<char>();
  is_stopped_ = true;
  file_.header().is_closed = true;
  missed_.AddOutOfMemory(events_.now_ns());
}

void Collector::ReleaseShadows() {
  for (const std::uint32_t part : std::exchange(ended_shadows_, {})) file_.ReleaseShadow(part);
}

bool Collector::HasWantedProcess() const {
  return std::ranges::any_of(processes_, [&](const auto& one) {
    return one.second.thread_count > 0 && !is_stopped_ &&
           (one.second.shadow_part != 0 || !capture_.run.counts_accesses);
  });
}

Collector::Process& Collector::ProcessOf(std::uint32_t number) {
  return processes_.try_emplace(number, capture_, history_).first->second;
}

void Collector::Open(std::uint32_t ring, std::uint32_t process) {
  if (ring >= threads_.size()) threads_.resize(ring + 1);
  threads_[ring] = {ring, process, &ProcessOf(process)};
  ++threads_[ring].process->thread_count;
}

// A thread that does not exit by itself ends with its process, or by another thread's `exec`.
void Collector::Close(std::uint32_t ring) {
  const Thread thread = std::exchange(threads_[ring], {});
  Process& process = *thread.process;
  if (thread.resized) process.blocks.Reattach(*thread.resized);
  if (!process.is_ending) process.end_ns = events_.now_ns();
  process.is_ending |= !thread.has_exited;
  if (--process.thread_count == 0 && process.is_ending) EndProcess(thread.process_number, process.end_ns);
}

void Collector::EndProcess(std::uint32_t number, std::uint64_t time_ns) {
  Process& process = processes_.at(number);
  history_.AdvanceTo(time_ns);
  if (process.early_block) process.blocks.AddToHeap(*process.early_block);
  const bool has_shadow = process.shadow_part != 0;
  // The entry goes even if this throws, so that no block counts twice.
  const auto ended = processes_.extract(number);
  process.blocks.End(
      time_ns, has_shadow ? ShadowCopy(file_.descriptor(), process.shadow_part, process.has_histograms) : ShadowCopy());
  if (has_shadow) ended_shadows_.push_back(process.shadow_part);
  capture_.run.processes += process.blocks.has_allocated() ? 1 : 0;
  capture_.run.duration_ns = std::max(capture_.run.duration_ns, time_ns);
}

[[gnu::always_inline]] inline std::uint32_t Collector::ReadStack(Thread& thread, Process& process, const Event& event) {
  std::vector<std::uint32_t>& stack = thread.stack;
  if (event.head.kept_frames() + 1 < stack.size()) stack.resize(event.head.kept_frames() + 1);
  std::uint32_t frame = stack.back();
  for (const std::uint64_t return_address : event.words.subspan(2)) {
    auto call = process.calls.find(return_address);
    if (call == process.calls.end()) [[unlikely]] {
      call = process.calls.emplace(return_address, stacks_.IndexOf(process.modules->CallBefore(return_address))).first;
    }
    stack.push_back(frame = stacks_.CalleeOf(frame, call->second));
  }
  if (frame == thread.last_frame) return thread.last_series;
  has_cut_stacks_ |= event.head.Has(recorder::kIsStackCut);
  thread.last_series = process.blocks.SeriesOf(stacks_.ContextAt(frame, event.head.Has(recorder::kIsThroughHook)));
  thread.last_frame = frame;
  return thread.last_series;
}

[[gnu::always_inline]] inline void Collector::Allocate(Thread& thread, Process& process, const Event& event) {
  const Block block{Block::Packed(event.words[1], event.head.cpu(), event.head.Has(recorder::kCountsAccesses)),
                    event.time_ns, ReadStack(thread, process, event)};
  if (thread.resized) {
    if (block.size() > thread.resized->block.size())
      process.blocks.CountGrowth(block.series, thread.resized->block.size());
    process.blocks.Free(*std::exchange(thread.resized, std::nullopt), event.time_ns, event.head.cpu());
  }
  if (!process.blocks.Insert(event.words[0], block, thread.ring)) return;
  if (event.head.Has(recorder::kIsLateRealloc)) {
    process.early_block = block;
  } else {
    process.blocks.AddToHeap(block);
  }
}

[[gnu::always_inline]] inline void Collector::Free(Thread& thread, Process& process, const Event& event) {
  ProcessBlocks& blocks = process.blocks;
  BlockEnd end{event.time_ns, event.head.cpu(), thread.ring};
  if (event.words.size() > 1) {
    const std::span<const std::uint64_t> cells = event.words.subspan(2);
    end.accesses = event.words[1];
    end.histogram = {reinterpret_cast<const std::uint8_t*>(cells.data()), cells.size_bytes()};
  }
  if (event.head.Has(recorder::kIsRealloc)) {
    if (thread.resized) blocks.Reattach(*thread.resized);
    thread.resized = blocks.Detach(event.words[0], end);
    return;
  }
  const std::uint64_t size = blocks.Free(event.words[0], end);
  if (!process.early_block) return;
  const Block block = *std::exchange(process.early_block, std::nullopt);
  if (block.size() > size) blocks.CountGrowth(block.series, size);
  blocks.AddToHeap(block);
}

[[gnu::always_inline]] inline void Collector::Take(std::uint32_t ring, EventRun& run) {
  Thread& thread = threads_[ring];
  Process& process = *thread.process;
  Event event{.time_ns = process.end_ns};
  while (run.Next(event)) {
    const EventKind kind = event.head.kind();
    if (process.early_block && (kind != EventKind::kFree || !event.head.Has(recorder::kIsLateRealloc))) [[unlikely]] {
      process.blocks.AddToHeap(*std::exchange(process.early_block, std::nullopt));
    }
    history_.AdvanceTo(event.time_ns);
    if (kind == EventKind::kAllocate && event.words.size() >= 2) {
      Allocate(thread, process, event);
    } else if (kind == EventKind::kFree && !event.words.empty()) {
      Free(thread, process, event);
    } else {
      TakeRare(thread, event);
    }
  }
  process.end_ns = event.time_ns;
}

void Collector::Read() {
  if (is_stopped_) return;
  try {
    events_.Read(*this);
    const std::uint64_t now_ns = events_.now_ns();
    if (now_ns < next_sample_ns_) return;
    next_sample_ns_ = now_ns + kMinSamplePeriodNs;
    file_.AnswerRequests();
    history_.AdvanceTo(now_ns);
    const auto largest =
        std::ranges::max_element(processes_, {}, [](auto& one) { return one.second.blocks.heap().live_size; });
    if (largest != processes_.end()) SampleResidentSize(largest->second);
    if (now_ns < next_check_ns_) return;
    next_check_ns_ = now_ns + kCheckPeriodNs;
    if (IsMemoryShort()) Stop();
  } catch (const std::bad_alloc&) {
    Stop();
  }
}

void Collector::TakeRare(Thread& thread, Event event) {
  Process& process = *thread.process;
  const std::uint64_t first = event.words.empty() ? 0 : event.words[0];
  switch (event.head.kind()) {
    case EventKind::kReallocFailed:
      if (thread.resized) process.blocks.Reattach(*std::exchange(thread.resized, std::nullopt));
      return;
    case EventKind::kStart:
      return Start(process, event);
    case EventKind::kFork:
      if (Process& child = ProcessOf(first); &child != &process && child.end_ns == 0) {
        child.blocks.Inherit(process.blocks, event.time_ns);
        child.end_ns = event.time_ns;
        child.modules = process.modules;
      }
      return;
    case EventKind::kExec:
      return missed_.ExpectProgram(event.TextAfter(0));
    case EventKind::kExecFailed:
      return missed_.ForgetProgram(event.TextAfter(0));
    case EventKind::kModule:
      return AddModule(thread, event);
    case EventKind::kModulesEnd: {
      const bool replaces = event.head.Has(recorder::kReplacesModules);
      const auto modules = std::make_shared<AddressSpace>(replaces ? AddressSpace() : *process.modules);
      for (const AddressSpace::Mapping& mapping : std::exchange(thread.new_modules, {})) modules->Add(mapping);
      process.modules = modules;
      process.calls.clear();
      return;
    }
    case EventKind::kShadow:
      process.shadow_part = first;
      process.has_histograms = event.head.Has(recorder::kIsHistogram);
      capture_.run.counts_accesses = true;
      return;
    case EventKind::kThreadExit:
      thread.has_exited = true;
      return;
    case EventKind::kExit:
      process.is_ending = true;
      return SampleResidentSize(process);
    case EventKind::kMissed:
      return missed_.Add(static_cast<recorder::Blindness>(first), event.TextAfter(1));
    default:
      missed_.AddDamage();
  }
}

void Collector::Start(Process& process, const Event& event) {
  if (event.words.empty() || std::exchange(process.has_started, true)) return missed_.AddDamage();
  ++started_count_;
  if (const auto id = static_cast<pid_t>(event.words[0]); IsDescendant(id)) process.id = id;
  history_.Open(process.blocks.heap());
  if (const std::string path = event.TextAfter(1); !path.empty()) missed_.SeeProgram(path);
}

void Collector::AddModule(Thread& thread, const Event& event) {
  constexpr std::size_t kIdAt = 4;
  if (event.words.size() < kIdAt + recorder::kBuildIdWords) return missed_.AddDamage();
  const std::size_t id_bytes = std::min(event.words[3], recorder::kBuildIdWords * sizeof(std::uint64_t));
  const std::uint32_t module =
      module_files_.Add({.path = event.TextAfter(kIdAt + recorder::kBuildIdWords),
                         .build_id = {reinterpret_cast<const char*>(&event.words[kIdAt]), id_bytes},
                         .process = thread.process->id,
                         .is_program = event.head.Has(recorder::kIsProgram),
                         .is_recorder = event.head.Has(recorder::kIsRecorder)});
  thread.new_modules.push_back({event.words[1], event.words[2], event.words[0], module});
}

void Collector::SampleResidentSize(Process& process) {
  const std::optional<ResidentSize> size = process.id != 0 ? ReadResidentSize(process.id) : std::nullopt;
  if (!size) return;
  history_.NoteResidentSize(process.blocks.heap(), size->current);
  capture_.run.peak_rss = std::max(capture_.run.peak_rss, size->highest);
}

Capture Collector::Finish(RecordingEnd end) {
  reserve_ = std::vector<char>();
  for (const Thread& thread : threads_) {
    if (thread.resized) thread.process->blocks.Reattach(*thread.resized);
  }
  // Children first, so that no block is handed on.
  while (!processes_.empty()) {
    const auto& [number, process] = *processes_.rbegin();
    EndProcess(number, process.thread_count > 0 && !process.is_ending ? events_.now_ns() : process.end_ns);
  }
  stacks_.Finish();
  capture_.run.ended = end;
  history_.Finish(capture_);
  capture_.modules = module_files_.Modules();
  if (events_.has_damage()) missed_.AddDamage();
  capture_.missed = missed_.Lines(file_.header(), /*is_snapshot=*/end == RecordingEnd::kSnapshot);
  return std::move(capture_);
}

}  // namespace memprofd::record

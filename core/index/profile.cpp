#include "core/index/profile.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace memprofd {
namespace {

Totals SumOfAll(const ContextTable& contexts, const Classifier& classifier) {
  std::vector<Totals> sums(PartsFor(contexts.size()));
  RunInParts(contexts.size(), sums.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
    Totals sum;
    for (auto context = static_cast<ContextIndex>(begin); context < end; ++context) {
      contexts.AddTo(sum, context, classifier);
    }
    sums[part] = sum;
  });
  Totals all;
  for (const Totals& sum : sums) all += sum;
  return all;
}

}  // namespace

std::span<const RecordRef> Profile::RecordsByGuid(const std::stop_token& stop) const {
  const auto build = [&] {
    std::vector<RecordRef> records = reader_.ListRecords();
    ThrowIfStopped(stop);
    std::ranges::sort(records, {}, &RecordRef::guid);
    return records;
  };
  return records_.Get(build, stop);
}

const FrameTable& Profile::Frames(const std::stop_token& stop) const {
  return frames_.Get([&] { return FrameTable(reader_); }, stop);
}

const FunctionTable& Profile::Functions(const std::stop_token& stop) const {
  return functions_.Get([&] { return FunctionTable(Frames(stop).frames()); }, stop);
}

const ContextTable& Profile::Contexts(const std::stop_token& stop) const {
  const auto build = [&] {
    std::optional<RecordScan> scan;
    RunBoth([&] { Functions(stop); }, [&] { scan.emplace(reader_, stop); });
    ContextTable contexts(std::move(*scan), Frames(), Functions(), stop);
    standing_totals_.Get([&] { return SumOfAll(contexts, Classifier(schema(), standing_)); });
    return contexts;
  };
  return contexts_.Get(build, stop);
}

const FunctionLines& Profile::Lines(const std::stop_token& stop) const {
  const FunctionTable& functions = Functions(stop);
  return lines_.Get([&] { return FunctionLines(Frames().frames(), functions); }, stop);
}

const CallTree& Profile::Tree(const std::stop_token& stop) const {
  const ContextTable& contexts = Contexts(stop);
  return tree_.Get([&] { return CallTree(Frames(), contexts, stop); }, stop);
}

const FunctionContexts& Profile::ContextsByFunction(const std::stop_token& stop) const {
  const CallTree& tree = Tree(stop);
  return contexts_by_function_.Get([&] { return FunctionContexts(Functions(), tree, stop); }, stop);
}

std::vector<Guid> Profile::MentionedGuids() const {
  std::vector<Guid> guids(Functions().guids().begin(), Functions().guids().end());
  for (const RecordRef& record : RecordsByGuid()) {
    if (!Functions().Find(record.guid)) guids.push_back(record.guid);
  }
  std::ranges::sort(guids);
  return guids;
}

Held Profile::HeldBy(ContextIndex context) const {
  const ContextTable& contexts = Contexts();
  const HeapCounters* counters = contexts.CountersOf(context);
  Held held;
  for (const std::uint64_t offset : contexts.InfoOffsetsOf(context)) {
    const std::uint64_t exact = counters != nullptr ? counters++->byte_seconds : 0;
    held += counters != nullptr ? Held{exact, exact, exact}
                                : EstimateHeld(reader_.ReadSizesAndLifetimes(offset), CanBoundHeld(schema()));
  }
  return held;
}

AccessHistogram Profile::HistogramOf(ContextIndex context) const {
  AccessHistogram sum;
  if (!recording().run()) return sum;
  const auto& by_row = histograms_.Get([&] { return recording().ReadHistograms(); });
  for (const std::uint64_t offset : Contexts().InfoOffsetsOf(context)) {
    if (const auto found = by_row.find(recording().RowOf(offset)); found != by_row.end()) sum += found->second;
  }
  return sum;
}

void Profile::ReadStack(ContextIndex context, StackCursor& cursor, Stack& stack) const {
  const std::span<const Frame> frames = Frames().frames();
  stack.clear();
  for (const FrameIndex frame : cursor.Read(Contexts().PositionOf(context))) stack.push_back(frames[frame]);
}

void Profile::ForEachId(const std::function<void(ContextIndex, ContextId)>& visit, const std::stop_token& stop) const {
  constexpr std::size_t kHashedAtOnce = 64;
  const std::size_t count = Contexts(stop).size();
  RunInParts(count, PartsFor(count), [&](std::size_t, std::size_t begin, std::size_t end) {
    StackCursor cursor(Frames());
    StackHasher hasher;
    Stack stack;
    for (std::size_t read = begin, written = begin; read < end;) {
      ReadStack(static_cast<ContextIndex>(read++), cursor, stack);
      hasher.Add(stack);
      if (read - written < kHashedAtOnce && read < end) continue;
      ThrowIfStopped(stop);
      for (const ContextId id : hasher.TakeIds()) visit(static_cast<ContextIndex>(written++), id);
    }
  });
}

std::vector<ContextIndex> Profile::ContextsWithId(ContextId id, const std::stop_token& stop) const {
  const auto build = [&] {
    LargeVector<std::uint32_t> ids(Contexts(stop).size());
    ForEachId([&](ContextIndex context, ContextId full) { ids[context] = static_cast<std::uint32_t>(Bits(full)); },
              stop);
    return ids;
  };
  const LargeVector<std::uint32_t>& short_ids = short_ids_.Get(build, stop);
  std::vector<ContextIndex> found;
  StackCursor cursor(Frames());
  Stack stack;
  for (ContextIndex i{}; i < short_ids.size(); ++i) {
    if (short_ids[i] != static_cast<std::uint32_t>(Bits(id))) continue;
    ReadStack(i, cursor, stack);
    if (FullStackId(stack) == id) found.push_back(i);
  }
  return found;
}

std::uint64_t Profile::memory_bytes() const {
  const auto of_table = [](const auto& lazy) { return lazy.Peek() != nullptr ? lazy.Peek()->memory_bytes() : 0; };
  const auto of_vector = [](const auto& lazy) { return lazy.Peek() != nullptr ? BytesHeldBy(*lazy.Peek()) : 0; };
  return of_vector(records_) + of_table(frames_) + of_table(functions_) + of_table(contexts_) + of_table(lines_) +
         of_table(tree_) + of_table(contexts_by_function_) + of_vector(short_ids_);
}

}  // namespace memprofd

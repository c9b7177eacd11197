#include "core/index/context_table.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/base/parallel.h"
#include "core/index/stack_cursor.h"
#include "core/model/held.h"

namespace memprofd {

// The loops over entries are short and apart on purpose: each does one random access for an entry, so the processor
// overlaps their cache misses.
class ContextTable::Builder {
 public:
  Builder(RecordScan& scan, const FrameTable& frames, const FunctionTable& functions, const std::stop_token& stop,
          ContextTable& table)
      : scan_(scan),
        reader_(frames.reader()),
        frames_(frames),
        functions_(functions),
        stop_(stop),
        table_(table),
        cursor_(frames) {}

  void Build() {
    table_.counts_ = scan_.counts;
    table_.stacks_ = FindDistinctStacks(frames_, std::move(scan_.alloc_stack_list), stop_);
    TakeEntriesOfLeafFunctions();
    if (std::ranges::count(counts_, 0) > 1) TakeEntriesOfOtherOwners();
    PlaceObservations();
    table_.stacks_.renumbering = {};
  }

 private:
  static constexpr FunctionIndex kNoFunction{std::numeric_limits<std::uint32_t>::max()};
  static constexpr std::uint32_t kCopy = std::numeric_limits<std::uint32_t>::max();

  struct [[gnu::packed]] Entry {
    std::uint64_t info_offset;
    std::uint32_t place;  // Its context; later the index of its observation, or kCopy.
  };
  using Entries = LargeVector<Entry>;

  // Calls `take(entry, function of its leaf)` for a record's entries, a block at a time.
  template <typename Take>
  void ForEachEntry(const RecordRef& record, Take take) const {
    constexpr std::size_t kBlock = 128;
    struct Located {
      StackPosition position;
      std::uint64_t info_offset;
    };
    std::array<Located, kBlock> stored;
    std::array<ContextIndex, kBlock> contexts;
    std::array<FunctionIndex, kBlock> leaf_functions;
    std::size_t count = 0;
    const auto flush = [&] {
      ThrowIfStopped(stop_);
      for (std::size_t i = 0; i < count; ++i) {
        const std::optional<std::uint32_t> rank = scan_.alloc_stacks.RankOf(stored[i].position);
        if (!rank) FailCorrupt("record", stored[i].info_offset, "it changed while it was read");
        contexts[i] = ContextIndex{table_.stacks_.renumbering.Of(*rank)};
      }
      for (std::size_t i = 0; i < count; ++i) leaf_functions[i] = leaf_functions_[contexts[i]];
      for (std::size_t i = 0; i < count; ++i) take(Entry{stored[i].info_offset, contexts[i]}, leaf_functions[i]);
      count = 0;
    };
    reader_.ForEachAlloc(record, [&](const AllocEntry& entry) {
      const StackPosition position = reader_.Locate(entry.stack);
      scan_.alloc_stacks.Prefetch(position);
      stored[count++] = {position, entry.info_offset};
      if (count == kBlock) flush();
    });
    flush();
  }

  // In a file made from raw dumps, every context's owner is the function of its leaf.
  void TakeEntriesOfLeafFunctions() {
    leaf_functions_ = LargeVector<FunctionIndex>(table_.size());
    std::ranges::transform(table_.stacks_.leaves, leaf_functions_.begin(),
                           [&](FrameIndex leaf) { return leaf == kNoFrame ? kNoFunction : functions_.Of(leaf); });
    const std::vector<AllocRecord>& records = scan_.alloc_records;
    const auto record_at = [&](std::size_t site) {
      return std::ranges::lower_bound(records, site, {}, &AllocRecord::sites_before);
    };
    counts_ = LargeVector<std::uint32_t>(table_.size() + 1);
    owned_.resize(PartsFor(scan_.counts.alloc_sites));
    RunInParts(scan_.counts.alloc_sites, owned_.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
      Entries entries(scan_.counts.alloc_sites + 1);  // Only what is filled takes memory.
      Entry* next = entries.data();
      for (const AllocRecord& listing : std::span(record_at(begin), record_at(end))) {
        const std::optional<FunctionIndex> function = functions_.Find(listing.record.guid);
        if (!function) continue;
        // A branch here would be mispredicted after each cache miss.
        ForEachEntry(listing.record, [&](const Entry& entry, FunctionIndex leaf_function) {
          *next = entry;
          next += leaf_function == *function && next != &entries.back() ? 1 : 0;
        });
      }
      entries.resize(static_cast<std::size_t>(next - entries.data()));
      for (const Entry& entry : entries) ++counts_[entry.place];
      owned_[part] = std::move(entries);
    });
  }

  // The functions from frame 0 up to and including the first frame that is not inlined.
  std::span<const Guid> InlineChainOf(ContextIndex context) {
    chain_.clear();
    for (const FrameIndex frame : cursor_.Read(table_.PositionOf(context))) {
      chain_.push_back(frames_.frames()[frame].guid);
      if (!frames_.frames()[frame].is_inline) break;
    }
    return chain_;
  }

  // Otherwise it is the first function of the inline chain that lists the stack, or else the smallest GUID that does.
  void TakeEntriesOfOtherOwners() {
    std::map<ContextIndex, std::map<Guid, Entries>> listed;
    for (const AllocRecord& listing : scan_.alloc_records) {
      ForEachEntry(listing.record, [&](const Entry& entry, FunctionIndex /*leaf_function*/) {
        if (counts_[entry.place] == 0) listed[ContextIndex{entry.place}][listing.record.guid].push_back(entry);
      });
    }
    Entries& taken = owned_.emplace_back();
    for (const auto& [context, by_record] : listed) {
      const std::span<const Guid> chain = InlineChainOf(context);
      const auto lister = std::ranges::find_if(chain, [&records = by_record](Guid in) { return records.contains(in); });
      const auto& [owner, entries] = lister != chain.end() ? *by_record.find(*lister) : *by_record.begin();
      other_owners_[context] = owner;
      counts_[context] = static_cast<std::uint32_t>(entries.size());
      taken.insert(taken.end(), entries.begin(), entries.end());
    }
  }

  // An owner that is in the inline chain k times has k adjacent copies of each observation.
  std::uint32_t CopiesOfEachObservation(ContextIndex context) {
    if (counts_[context] < 2) return 1;
    const std::span<const Guid> chain = InlineChainOf(context);
    if (chain.empty()) return 1;
    const auto other = other_owners_.find(context);
    const auto copies = std::ranges::count(chain, other != other_owners_.end() ? other->second : chain[0]);
    return copies > 0 && counts_[context] % copies == 0 ? static_cast<std::uint32_t>(copies) : 1;
  }

  void PlaceObservations() {
    struct Place {
      std::uint32_t next;
      std::uint16_t copies;
      std::uint16_t copies_left;
    };
    LargeVector<Place> places(table_.size());
    std::uint32_t total = 0;
    for (ContextIndex context{}; context < table_.size(); ++context) {
      const std::uint32_t copies = CopiesOfEachObservation(context);
      places[context] = {total, static_cast<std::uint16_t>(copies), 0};
      total += std::exchange(counts_[context], total) / copies;
    }
    table_.first_observation_ = std::move(counts_);
    table_.first_observation_.back() = total;
    const auto place_and_read = [&](Entries& part) {
      for (Entry& entry : part) {
        Place& place = places[entry.place];
        entry.place = place.copies_left == 0 ? place.next++ : kCopy;
        place.copies_left = (place.copies_left == 0 ? place.copies : place.copies_left) - 1;
      }
      return ReadObservations(part);
    };

    ThrowIfStopped(stop_);
    table_.observations_ = LargeVector<Observation>(total);
    table_.info_offsets_ = LargeVector<std::uint64_t>(total);
    const std::optional<RecordedRun>& run = reader_.recording().run();
    if (run) table_.counters_ = LargeVector<HeapCounters>(total);
    std::vector<TimeSpan> spans(owned_.size());
    RunInParts(owned_.size(), std::min(owned_.size(), PartsFor(total)),
               [&](std::size_t, std::size_t begin, std::size_t end) {
                 for (std::size_t part = begin; part < end; ++part) spans[part] = place_and_read(owned_[part]);
               });
    if (run) {
      table_.duration_ms_ = std::min<std::uint64_t>(run->duration_ns / 1'000'000, UINT32_MAX);
      return;
    }
    if (!reader_.schema().Has(Field::kAllocTimestamp) || !reader_.schema().Has(Field::kDeallocTimestamp)) return;
    const std::uint64_t first = std::ranges::min(spans, {}, &TimeSpan::first).first;
    const std::uint64_t last = std::ranges::max(spans, {}, &TimeSpan::last).last;
    table_.duration_ms_ = last - (first <= last ? first : 0);
  }

  struct TimeSpan {
    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;

    // The timestamps are those of the last block to end, and the longest-lived one may have begun earlier. The clock
    // starts up to a second before the program, and a block from before the runtime has timestamp 0.
    void Add(std::uint64_t begin, std::uint64_t end, std::uint64_t longest_life) {
      if (begin != 0) first = std::min({first, begin, end - std::min(end, longest_life)});
      last = std::max(last, end);
    }
  };

  TimeSpan ReadObservations(const Entries& entries) const {
    const bool has_bounds = CanBoundHeld(reader_.schema());
    TimeSpan span;
    Observation* const observations = table_.observations_.data();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      constexpr std::size_t kLookAhead = 16;
      const Entry entry = entries[i];
      // The places lie far apart. Without the prefetch, this loop takes 1.7 times as long.
      if (const Entry ahead = entries[std::min(i + kLookAhead, entries.size() - 1)]; ahead.place != kCopy) {
        PrefetchLine(&observations[ahead.place]);
        PrefetchLine(&observations[ahead.place].temperature);
        PrefetchLine(&table_.info_offsets_[ahead.place]);
      }
      if (entry.place == kCopy) continue;
      const auto field = [&](Field which) { return reader_.ReadField(entry.info_offset, which); };
      const auto blocks = SizesAndLifetimes::From(field);
      HeapCounters* const counters = table_.counters_.empty() ? nullptr : &table_.counters_[entry.place];
      if (counters != nullptr) *counters = reader_.recording().CountersOf(entry.info_offset);
      observations[entry.place] = {
          blocks.total_size, counters != nullptr ? counters->byte_seconds : EstimateHeld(blocks, has_bounds).estimate,
          field(Field::kTotalAccessCount), static_cast<std::uint32_t>(blocks.count),
          reader_.ReadTemperature(entry.info_offset, counters)};
      table_.info_offsets_[entry.place] = entry.info_offset;
      span.Add(field(Field::kAllocTimestamp), field(Field::kDeallocTimestamp), blocks.max_lifetime);
    }
    return span;
  }

  RecordScan& scan_;
  const IndexedReader& reader_;
  const FrameTable& frames_;
  const FunctionTable& functions_;
  const std::stop_token& stop_;
  ContextTable& table_;
  StackCursor cursor_;
  std::vector<Guid> chain_;
  LargeVector<FunctionIndex> leaf_functions_;
  std::vector<Entries> owned_;         // A context's entries are all in one of these, in stored order.
  LargeVector<std::uint32_t> counts_;  // Of each context's entries, and a 0 after the last.
  HashMap<ContextIndex, Guid> other_owners_;
};

ContextTable::ContextTable(RecordScan scan, const FrameTable& frames, const FunctionTable& functions,
                           const std::stop_token& stop) {
  Builder(scan, frames, functions, stop, *this).Build();
}

}  // namespace memprofd

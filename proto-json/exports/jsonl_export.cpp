#include <algorithm>
#include <deque>
#include <memory>

#include "core/base/parallel.h"
#include "core/format/stack_series.h"
#include "proto-json/answers/record_json.h"
#include "proto-json/exports/exports.h"

namespace memprofd {
namespace {

// Consecutive sites of one record, which are numbered through both of its lists.
struct SiteRange {
  Guid guid{};
  std::shared_ptr<const RecordEntries> entries;
  std::size_t begin = 0;
  std::size_t end = 0;
};

// Cuts the records into batches that take about equally long to render.
class BatchCutter {
 public:
  explicit BatchCutter(const Profile& profile) : reader_(profile.reader()), records_(profile.RecordsByGuid()) {}

  bool is_done() const { return records_.empty() && rest_.begin == rest_.end; }

  std::deque<SiteRange> NextBatch() {
    // A call site has a frame or two, and an allocation dozens. A batch's text fits the processor's cache.
    constexpr std::size_t kAllocWeight = 16;
    constexpr std::size_t kBatchWeight = 96 * kAllocWeight;
    std::deque<SiteRange> batch;
    for (std::size_t weight = 0; weight < kBatchWeight && !is_done(); ++weight) {
      if (rest_.begin == rest_.end) OpenNextRecord();
      SiteRange& range = batch.emplace_back(rest_);
      for (; rest_.begin < rest_.end && weight < kBatchWeight; ++rest_.begin) {
        weight += rest_.begin < rest_.entries->allocs.size() ? kAllocWeight : 1;
      }
      range.end = rest_.begin;
    }
    return batch;
  }

 private:
  void OpenNextRecord() {
    const auto entries = std::make_shared<const RecordEntries>(reader_.ReadEntries(records_.front()));
    rest_ = {records_.front().guid, entries, 0, entries->allocs.size() + entries->calls.size()};
    records_ = records_.subspan(1);
  }

  const IndexedReader& reader_;
  std::span<const RecordRef> records_;
  SiteRange rest_;
};

// Renders one batch at a time. Stacks can be deep, so it can pause at any site.
class BatchRenderer {
 public:
  BatchRenderer(const Envelope& envelope, const IndexedReader& reader, const Thresholds& thresholds)
      : json_(envelope), sites_(envelope, reader, {thresholds}), stacks_(reader) {}

  void Take(std::deque<SiteRange> batch) { batch_ = std::move(batch); }

  void RenderUpTo(std::size_t bytes) {
    while (!batch_.empty() && json_.size() < bytes) {
      if (Render(batch_.front(), bytes)) batch_.pop_front();
    }
  }

  // Renders the rest too. What does not fill a piece waits in `held`, so that early damage is an error and no answer.
  void Drain(const Sink& sink, std::string& held) {
    do {
      RenderUpTo(kSinkBytes);
      std::string_view text = json_.view();
      if (!held.empty()) {
        const std::string_view start = text.substr(0, kSinkBytes - held.size());
        text.remove_prefix(start.size());
        FlushTo(sink, held.append(start));
      }
      for (; text.size() >= kSinkBytes; text.remove_prefix(kSinkBytes)) sink(text.substr(0, kSinkBytes));
      held.append(text);
      json_.clear();
    } while (!batch_.empty());
  }

 private:
  // Whether it got to the range's end.
  bool Render(SiteRange& range, std::size_t bytes) {
    const std::span<const AllocEntry> allocs = range.entries->allocs;
    const std::span<const CallEntry> calls = range.entries->calls;
    std::size_t& site = range.begin;
    json_.Resume(site != 0 && site != allocs.size());
    if (site == 0) BeginRecord(json_, range.guid, *range.entries);
    if (site < allocs.size() || site == 0) {
      const auto some = allocs.subspan(site, std::min(range.end, allocs.size()) - site);
      for (std::size_t i = 0; i < some.size() && (i == 0 || json_.size() < bytes); ++i, ++site) {
        const std::span<const Frame> stack = stacks_.Read(some, i);
        sites_.Write(json_, some[i], stack, stacks_.LastId(), stacks_.LastIndexes());
      }
      if (site < allocs.size()) return site == range.end;
      json_.EndArray().Key("call_sites").BeginArray();
    }
    const auto some = calls.subspan(site - allocs.size(), range.end - site);
    for (std::size_t i = 0; i < some.size() && (i == 0 || json_.size() < bytes); ++i, ++site) {
      sites_.Write(json_, some[i], stacks_.Read(some, i));
    }
    if (site == allocs.size() + calls.size()) json_.EndArray().Member("next", std::nullopt).EndObject().EndLine();
    return site == range.end;
  }

  AnswerWriter json_;
  SiteWriter sites_;
  StackSeries stacks_;
  std::deque<SiteRange> batch_;
};

constexpr std::size_t kMaxBytesAhead = 2 << 20;

std::size_t RendererCount(const Profile& profile) {
  constexpr std::size_t kBytesPerStack = 128;
  constexpr std::size_t kMaxRenderers = 2;  // Each keeps the text of the frames that it has met.
  return std::min(PartsFor(profile.reader().file().size() / kBytesPerStack), kMaxRenderers);
}

}  // namespace

std::uint64_t JsonLinesScratchBytes(const Profile& profile) {
  const std::size_t count = RendererCount(profile);
  const std::size_t frames = std::min(profile.reader().file().size(), StackWriter::kMaxRenderedBytes);
  return count * (frames + 2 * (count > 1 ? kMaxBytesAhead : kSinkBytes));
}

void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink) {
  const std::size_t count = RendererCount(profile);
  std::deque<BatchRenderer> renderers;
  while (renderers.size() < count) renderers.emplace_back(envelope, profile.reader(), thresholds);

  std::string held;
  for (BatchCutter cutter(profile); !cutter.is_done();) {
    for (BatchRenderer& renderer : renderers) renderer.Take(cutter.NextBatch());
    if (count > 1) {
      RunInParts(count, count,
                 [&](std::size_t part, std::size_t, std::size_t) { renderers[part].RenderUpTo(kMaxBytesAhead); });
    }
    for (BatchRenderer& renderer : renderers) renderer.Drain(sink, held);
  }
  FlushTo(sink, held, 1);
}

}  // namespace memprofd

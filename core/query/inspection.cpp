#include "core/query/inspection.h"

#include <algorithm>
#include <cstring>

#include "core/format/data_access.h"
#include "core/index/position_set.h"

namespace memprofd {
namespace {

class Inspector {
 public:
  explicit Inspector(const Profile& profile)
      : profile_(profile), reader_(profile.reader()), read_stacks_(reader_.position_limit()) {}

  std::vector<Error> Run() {
    Try([&] { cursor_.emplace(profile_.Frames()); });
    Try([&] {
      for (const RecordRef& record : profile_.RecordsByGuid()) Try([&] { ReadRecord(record); }, record.guid);
    });
    if (reader_.layout().version == 2) {
      Try([&] {
        reader_.hashed_stacks().stack_table().ForEach([&](std::uint64_t id, ByteCursor) { ReadStack(StackRef{id}); });
      });
    }
    if (const auto& section = reader_.layout().data_access) Try([&] { ReadDataAccess(*section); });
    Try([&] { CheckBinaryIds(reader_.file()); });
    Try([&] { ReadRecording(); });
    return problems_;
  }

 private:
  template <typename Step>
  void Try(Step step, std::optional<Guid> record = std::nullopt) {
    if (problems_.size() >= kMaxReportedProblems) return;
    try {
      step();
    } catch (const Error& error) {
      const auto is_same = [&](const Error& known) { return std::strstr(known.what(), error.what()) != nullptr; };
      if (std::ranges::any_of(problems_, is_same)) return;
      problems_.push_back(record ? error.About("record " + Hex(*record)) : error);
    }
  }

  void ReadRecord(const RecordRef& record) {
    const auto read_entry = [&](const auto& entry) { ReadStack(entry.stack); };
    reader_.ForEachCall(reader_.ForEachAlloc(record, read_entry), read_entry);
  }

  void ReadRecording() const {
    const RecordingSection& section = reader_.recording();
    if (section.problem()) throw Error(*section.problem());
    if (!section.run()) return;
    section.ReadTimeline();
    section.ReadHistograms();
    profile_.Contexts();
  }

  void ReadStack(StackRef stack) {
    if (!cursor_) return;  // The frames are damaged, and that has been said.
    profile_.Frames().CheckExpansion(expanded_);
    const StackPosition position = reader_.Locate(stack);
    if (read_stacks_.Insert(position)) expanded_ += cursor_->Read(position).size();
  }

  const Profile& profile_;
  const IndexedReader& reader_;
  PositionSet read_stacks_;
  std::optional<StackCursor> cursor_;
  std::uint64_t expanded_ = 0;
  std::vector<Error> problems_;
};

}  // namespace

std::vector<Error> Inspect(const Profile& profile) { return Inspector(profile).Run(); }

}  // namespace memprofd

#include "core/write/draft.h"

#include <utility>

#include "core/base/vectors.h"

namespace memprofd {

DraftRecord& Draft::RecordOf(Guid guid) {
  const auto [found, is_new] = record_indexes_.try_emplace(guid, records_.size());
  if (is_new) records_.push_back({guid});
  return records_[found->second];
}

void Draft::UniteCallSites() {
  for (DraftRecord& record : records_) {
    HashMap<StackIndex, std::size_t> positions;
    std::vector<DraftCall> united;
    for (const DraftCall& call : record.calls) {
      const auto [found, is_new] = positions.try_emplace(call.stack, united.size());
      if (is_new) united.push_back({call.stack});
      std::vector<Guid>& callees = united[found->second].callees;
      callees.insert(callees.end(), call.callees.begin(), call.callees.end());
    }
    for (DraftCall& call : united) RemoveRepeats(call.callees);
    record.calls = std::move(united);
  }
}

}  // namespace memprofd

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/format/raw_profile.h"
#include "core/import/address_resolver.h"
#include "core/import/raw_conversion.h"
#include "core/write/draft.h"

namespace memprofd {

// Adds raw dumps to a draft.
class RawImporter {
 public:
  RawImporter(std::span<const std::string> binaries, const BinaryOptions& options, Draft& draft, Progress progress)
      : draft_(draft), progress_(std::move(progress)), resolver_(binaries, options, draft.stacks, progress_.stop) {}

  // Appends the entries that llvm-profdata would make of the dump, in its order, and keeps in the draft only the
  // fields that they have.
  RawSummary Add(const RawProfile& raw, std::vector<std::string>& warnings);
  // What holds for all of the dumps.
  std::vector<std::string> Notes() const;

  const AddressResolver& resolver() const { return resolver_; }

 private:
  std::optional<StackIndex> AddContext(const RawProfile& raw, const RawContext& context, RawSummary& summary);

  Draft& draft_;
  const Progress progress_;
  AddressResolver resolver_;
  RecordBuilder records_{draft_};
  std::vector<const AddressChain*> chains_;
};

}  // namespace memprofd

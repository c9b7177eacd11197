#include "core/import/raw_conversion.h"

#include "core/import/raw_import.h"
#include "core/write/indexed_writer.h"

namespace memprofd {

ConvertedRaw ConvertRaw(std::string_view raw_bytes, std::span<const std::string> binaries, const BinaryOptions& options,
                        const Progress& progress) {
  const RawProfile raw(raw_bytes);
  Draft draft;
  draft.infos = InfoPool(raw.schema());
  AddressResolver resolver(binaries, options, draft.stacks, progress.stop);
  ConvertedRaw converted;
  converted.summary = ImportRaw(raw, resolver, draft, converted.warnings, progress);
  for (std::string& note : resolver.Notes()) converted.warnings.push_back(std::move(note));
  converted.warnings.emplace_back(kLargeBlocksNote);
  converted.binaries = resolver.Paths(/*used=*/true);
  converted.unused_binaries = resolver.Paths(/*used=*/false);
  converted.indexed = WriteIndexed(draft, kNewestVersion, progress);
  return converted;
}

}  // namespace memprofd

#include "core/import/raw_conversion.h"

#include "core/base/advice.h"
#include "core/import/raw_import.h"
#include "core/write/indexed_writer.h"

namespace memprofd {

std::string LargeBlocksNote() {
  return "the size of the blocks over 128 KiB that were alive at a raw dump is missing from it" +
         Advice(NextStep::kRecord);
}

ConvertedRaw ConvertRaw(std::string_view raw_bytes, std::span<const std::string> binaries, const BinaryOptions& options,
                        const Progress& progress) {
  const RawProfile raw(raw_bytes);
  Draft draft;
  draft.infos = InfoPool(raw.schema());
  RawImporter importer(binaries, options, draft, progress);
  ConvertedRaw converted;
  converted.summary = importer.Add(raw, converted.warnings);
  for (std::string& note : importer.Notes()) converted.warnings.push_back(std::move(note));
  converted.binaries = importer.resolver().Paths(/*used=*/true);
  converted.unused_binaries = importer.resolver().Paths(/*used=*/false);
  converted.indexed = WriteIndexed(draft, kNewestVersion, progress);
  return converted;
}

}  // namespace memprofd

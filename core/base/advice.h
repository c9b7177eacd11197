#pragma once

#include <string>
#include <string_view>

// A message of core gives the cause. The next step is often a flag, a command or a route, which core does not know. So
// core only picks the step, and the program supplies the words:
//
//   Fail(ErrorCode::kUnsupported, "{} has no DWARF{}", path, Advice(NextStep::kAddDebugInfo));
namespace memprofd {

enum class NextStep {
  // Names.
  kGiveProgram,
  kGiveSymbols,
  kGiveAsSymbolsFile,
  kAddMissingBinary,
  kAddDebugInfo,
  kAddCommonDebugFile,
  kSetSourceRoot,
  kAddSourceRoot,
  kGiveProgramOfDump,
  kGiveBuildOfDump,
  kGiveDebugFileOfDump,
  kAddBinary,
  kGiveAsBinary,
  kNameProfileAndSymbols,
  // Recording and merging.
  kRecord,
  kRecordDropped,
  kInstrument,
  kChooseThresholds,
  kWriteV2,
  kWriteV4,
  kMergeFullSchema,
  // Where to look.
  kSeeSymbols,
  kListUnresolved,
  kListFiles,
  kListFields,
  kListTypes,
  kSearchFunctions,
  // Hints.
  kPrintBuildFlags,
  kGiveOptimizedBuild,
  kGiveOptimizedLibraries,
  kGiveCompilerReport,
  kKeepBuildLog,
  kKeepLinkLog,
  kMatchThresholds,
  // Comparisons.
  kGiveBase,
  kScaleByFactor,
  kLimitWithoutNormalizing,
};

// Call it before any thread starts.
void SetAdviceWording(std::string_view (*words_for)(NextStep));

// "; " and the words for the step, to end a message with. Empty while no wording is set.
std::string Advice(NextStep step);

}  // namespace memprofd

#include "server/cli/advice_wording.h"

namespace memprofd {

std::string_view WordsFor(NextStep step) {
  using enum NextStep;
  // clang-format off
  switch (step) {
    case kGiveProgram: return "give that program with --binary";
    case kGiveSymbols: return "keep its .symbols.json beside it, or give --binary";
    case kGiveAsSymbolsFile: return "give a symbols file with --symbols";
    case kAddMissingBinary:
      return "the program is stripped or a library is missing, so add the debug file or library with --binary";
    case kAddDebugInfo: return "build with -g, or use --debug-dir";
    case kAddCommonDebugFile: return "put that file under --debug-dir";
    case kSetSourceRoot: return "start memprofd with --source-root and the folder of the sources";
    case kAddSourceRoot:
      return "add its folder with --source-root, or use --source-map if the program was built elsewhere";
    case kGiveProgramOfDump: return "give the program that wrote it with --binary";
    case kGiveBuildOfDump: return "give the build that wrote it with --binary";
    case kGiveDebugFileOfDump: return "give its debug file with --binary, or build with -g and run the program again";
    case kAddBinary: return "add it with --binary";
    case kGiveAsBinary: return "name the profile, and give the executable with --binary";
    case kNameProfileAndSymbols: return "name the profile, and give a symbols file with --symbols";
    case kRecord: return "'memprofd record' measures it";
    case kRecordDropped:
      return "use 'memprofd record', or run with MEMPROF_OPTIONS=fast_unwind_on_malloc=0 and add libraries with --binary";
    case kInstrument: return "to count accesses, record a program that is built with $(memprofd flags record)";
    case kChooseThresholds: return "choose --cold-lifetime and --cold-density in the explorer";
    case kWriteV2: return "use --memprof-version 2";
    case kWriteV4: return "use --memprof-version 4";
    case kMergeFullSchema: return "for them, merge raw dumps or full-schema profiles with --schema full";
    case kSeeSymbols: return "see /symbols";
    case kListUnresolved: return "/symbols lists the others";
    case kListFiles: return "/top?by=file&scope=total lists them";
    case kListFields: return "/summary lists those that it has, and 'memprofd record' keeps all";
    case kListTypes: return "/top?by=type and 'memprofd top --by type' list those that it has";
    case kSearchFunctions: return "search with /records?q=";
    case kPrintBuildFlags: return "'memprofd flags compile' and 'memprofd flags link' print the flags";
    case kGiveOptimizedBuild: return "give it as --binary, and as --optimized the build with -fmemory-profile-use";
    case kGiveOptimizedLibraries:
      return "give --optimized the profiled program and its libraries, built with the flags of "
             "'memprofd flags compile'";
    case kGiveCompilerReport: return "--compiler-report works for any";
    case kKeepBuildLog:
      return "build with the flags of 'memprofd flags compile' and 'memprofd flags link', and keep standard error, as "
             "with 2>build.log";
    case kKeepLinkLog: return "link with the flags of 'memprofd flags link', and keep its standard error too";
    case kMatchThresholds: return "ask with those, or build with the profile of 'memprofd merge --for-compiler'";
    case kGiveBase: return "give it with --base";
    case kScaleByFactor: return "leave out normalize, or give base_scale";
    case kLimitWithoutNormalizing: return "leave out --normalize, and use --base-scale or only max";
  }
  // clang-format on
  return {};
}

}  // namespace memprofd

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
    case kSeeSymbols: return "see /symbols";
    case kListUnresolved: return "/symbols lists the others";
    case kListFiles: return "/top?by=file&scope=total lists them";
    case kListFields: return "/summary lists those that it has, and 'memprofd record' keeps all";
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

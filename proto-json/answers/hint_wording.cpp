#include "proto-json/answers/wording.h"

namespace memprofd {
namespace {

constexpr auto kHintWordings = std::to_array<HintWording>({
    // The verdicts.
    {"direct", "can hint it cold, without LTO",
     "Build with the flags of 'memprofd flags compile' and 'memprofd flags link'. It needs no LTO."},
    {"needs cloning", "can hint it cold with LTO, by cloning its callers",
     "Build with the flags of 'memprofd flags compile' and 'memprofd flags link', and with LTO, which clones the "
     "callers."},
    {"indirect call", "cannot hint it: a virtual or indirect call lies on the way",
     "A virtual or indirect call lies between the allocation and the caller that makes it cold. Give the compiler the "
     "profile of 'memprofd merge --for-compiler', which names the callees. That does not help where a library calls "
     "back."},
    {"call without a line", "cannot hint it: a call on the way has no line",
     "The optimiser merged two calls of the profiled program into one without a line. Record again with -mllvm "
     "-simplifycfg-sink-common=false."},
    {"recursion", "cannot hint it: only the depth of a recursion sets it apart",
     "It differs from a warm context only in the number of rounds of a recursion. Give the cold case a call of its "
     "own."},
    {"inseparable", "cannot hint it: its stack is the start of a warm one",
     "Its stack is the start of a warm one, so it was probably cut short. Record again with "
     "'memprofd record', which keeps whole stacks."},
    {"not operator new", "cannot hint it: it is no call of operator new in the program",
     "Only a call of the global operator new takes a hint: not malloc, nor an allocation inside a shared library. "
     "Allocate with new, or build the library with the program; -std=c++20 does that for std::string."},
    {"outweighed", "cannot hint it: a warm observation of this stack is at least as large",
     "A warm observation of the same stack is at least as large, and the compiler goes by the largest. The profile of "
     "'memprofd merge --for-compiler' goes by most of the bytes. If those are warm, give the cold case a call of its "
     "own."},
    // The losses of a build.
    {"unmatched", "",
     "The compiler did not find the call. Build from the profiled sources, and record at the level of optimisation "
     "and with the flags of that build."},
    {"no hints", "",
     "The binary passes no hint at all. Build with the flags of 'memprofd flags compile' and 'memprofd flags link'."},
    {"not rewritten", "",
     "The call is a plain operator new. LLVM never rewrites one that may throw past a destructor: record and build "
     "with -fnew-infallible, at the cost that new must never throw, or with -fno-exceptions. An explicit call of "
     "::operator new needs -mllvm -optimize-nobuiltin-hot-cold-new-new. Without --compiler-report, unmatched calls "
     "count here too, and without the profiled program's symbols so do those of malloc."},
    {"same name", "",
     "Local functions of several files share a name on its stack. Record and build with "
     "-funique-internal-linkage-names."},
    {"not cloned", "",
     "The link did not set it apart from warm contexts. Link with LTO and the flags of 'memprofd flags link', and keep "
     "-optimize-hot-cold-new out of the compile steps. Recursion, an indirect call of another file's local function, "
     "and inlining into a caller that may unwind defeat it even so; -fno-exceptions ends the last."},
    {"not followed", "",
     "Its stack cannot be followed to one call in the binary, so it may or may not be hinted. Give --optimized every "
     "library on it, built from the profiled sources."},
    {"notcold", "", ""},
});
static_assert(kHintWordings.size() == kHintOutcomeNames.size());

}  // namespace

const HintWording& WordingOf(HintOutcome outcome) { return kHintWordings[static_cast<std::size_t>(outcome)]; }

}  // namespace memprofd

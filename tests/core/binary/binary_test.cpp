#include "core/binary/binary.h"

#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <random>

#include "core/binary/symbolizer.h"
#include "core/symbols/allocator.h"
#include "core/symbols/fit.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Prints the address of a call that is inlined into `Box::Fill`, as a raw dump would have it.
constexpr std::string_view kFirstSource = R"(extern "C" int printf(const char*, ...);
__attribute__((noinline)) void Report() { printf("%zu", (unsigned long)__builtin_return_address(0) - 1); }
inline __attribute__((always_inline)) void Inlined() {

  Report();
}
struct Box { void Fill(); };
__attribute__((noinline)) void Box::Fill() {
  Inlined();
}
static __attribute__((used)) void Twin() {}
int main() { Box().Fill(); }
)";

class Binary : public testing::Test {
 protected:
  void Shell(const std::string& command) const {
    ASSERT_EQ(std::system(fmt::format("cd '{}' && {}", scratch_.path().string(), command).c_str()), 0) << command;
  }

  void Build(std::string_view flags) const {
    WriteFile(scratch_ / "first.cpp", kFirstSource);
    WriteFile(scratch_ / "second.cpp", "\nstatic __attribute__((used)) void Twin() {}\n");
    Shell(
        fmt::format("g++ -O1 -no-pie -Wl,--build-id -Wl,-z,noseparate-code {} first.cpp second.cpp -o program && "
                    "./program >address",
                    flags));
  }

  SymbolTable Read(const Progress& progress = {}) const {
    std::vector<Guid> wanted = {inlined_, fill_, twin_, GuidOf("main"), GuidOf("absent")};
    std::ranges::sort(wanted);
    return BinarySymbols(program_, wanted, options_, progress).Select(wanted);
  }

  InlineChain Chain() const {
    return Symbolizer(program_, options_, [](std::uint64_t) {}).Symbolize(std::stoull(ReadFile(scratch_ / "address")));
  }

  void ExpectComplete() const {
    const SymbolTable symbols = Read();
    ASSERT_EQ(symbols.functions().size(), 4);
    EXPECT_THAT(symbols.notes(), testing::IsEmpty());
    EXPECT_EQ(symbols.Find(fill_)->name, "Box::Fill()");
    EXPECT_THAT(symbols.Find(fill_)->definitions, ElementsAre(Definition{scratch_ / "first.cpp", 8}));
    EXPECT_THAT(symbols.Find(inlined_)->definitions, ElementsAre(Definition{scratch_ / "first.cpp", 3}));
    EXPECT_THAT(symbols.Find(twin_)->definitions,
                ElementsAre(Definition{scratch_ / "first.cpp", 11}, Definition{scratch_ / "second.cpp", 2}));
    const InlineChain chain = Chain();
    EXPECT_THAT(chain.frames, ElementsAre(Frame{inlined_, 2, 9, true}, Frame{fill_, 1, 10, false}));
    EXPECT_EQ(chain.file, scratch_ / "first.cpp");
    EXPECT_EQ(AssessFit(symbols, chain.frames).verdict, Verdict::kOk);
    EXPECT_THAT(symbols.Find(fill_)->CallsAt({1, 10}), ElementsAre(CallTarget{{1, 10}, inlined_, CallKind::kInlined}));
    EXPECT_THAT(symbols.Find(inlined_)->CallsAt({2, 9}),
                Contains(testing::Field(&CallTarget::callee, GuidOf("_Z6Reportv"))));
  }

  // Any other exception, a crash or a hang fails the test.
  bool IsRefused(const std::string& path, std::string_view bytes) const {
    WriteFile(path, bytes);
    try {
      Read();
      Chain();
      return false;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith(program_));
      return true;
    }
  }

  const ScratchDirectory scratch_;
  const std::string program_ = scratch_ / "program";
  const BinaryOptions options_{{scratch_ / "debug"}};
  const Guid inlined_ = GuidOf("_Z7Inlinedv");
  const Guid fill_ = GuidOf("_ZN3Box4FillEv");
  const Guid twin_ = GuidOf("Twin");  // GCC gives static functions no linkage name.
};

TEST_F(Binary, EveryKindOfDwarfGivesNamesLinesAndChains) {
  for (const char* flags : {"-g", "-gdwarf-4", "-g -gz", "-g -gsplit-dwarf -fdebug-types-section",
                            "-g -gsplit-dwarf -gz", "-g -gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf",
                            "-g -Wl,--compress-debug-sections=zstd", "-g -Wl,--compress-debug-sections=zlib-gnu"}) {
    SCOPED_TRACE(flags);
    Build(flags);
    ExpectComplete();
  }
}

// The assembler would write a 32-bit table, so the compiler has to write it.
TEST_F(Binary, ReadsLineTablesOf64Bits) {
  for (const char* version : {"-gdwarf-4", "-gdwarf-5"}) {
    Build(fmt::format("{} -gdwarf64 -gno-as-loc-support", version));
    const InlineChain chain = Chain();
    EXPECT_EQ(chain.file, scratch_ / "first.cpp");
    EXPECT_THAT(chain.frames, ElementsAre(testing::Field(&Frame::line_offset, 2), Frame{fill_, 1, 10, false}));
  }
}

TEST_F(Binary, FollowsADebugLinkOnlyToTheRightFile) {
  for (const char* flags : {"-g", "-g -Wl,--build-id=none"}) {
    Build(flags);
    Shell("objcopy --only-keep-debug program p.debug && objcopy --strip-all --add-gnu-debuglink=p.debug program");
    ExpectComplete();
    Shell("g++ -g -Wl,--build-id first.cpp -o p.debug");
    EXPECT_THAT(Read().notes(), ElementsAre(HasSubstr("has no DWARF")));
  }
}

TEST_F(Binary, FindsADebugFileByBuildId) {
  Build("-g -Wl,--build-id=0x0abbccdd");
  Shell(
      "mkdir -p debug/.build-id/0a && objcopy --only-keep-debug program debug/.build-id/0a/bbccdd.debug && strip "
      "program");
  ExpectComplete();
}

TEST_F(Binary, FallsBackOnTheSymbolTableAndSaysSo) {
  Build("");
  const SymbolTable symbols = Read();
  EXPECT_EQ(symbols.Find(fill_)->name, "Box::Fill()");
  EXPECT_EQ(symbols.Find(fill_)->line(), std::nullopt);
  EXPECT_EQ(symbols.Find(inlined_), nullptr);
  EXPECT_THAT(symbols.notes(), ElementsAre(HasSubstr("has no DWARF"), HasSubstr("2 names come from the symbol table")));
  EXPECT_THAT(Chain().frames, testing::IsEmpty());
}

TEST_F(Binary, ReadsSplitUnitsFromAPackage) {
  Build("-gdwarf-4 -gsplit-dwarf");
  Shell("dwp -e program && rm *.dwo");
  ExpectComplete();

  const std::string bytes = ReadFile(program_ + ".dwp");
  int refused = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 5) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(bytes[at] ^ 0x81);
    refused += IsRefused(program_ + ".dwp", damaged) ? 1 : 0;
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Binary, KeepsReadingAfterItReleasesTheFirstUnits) {
  Build("-g");
  WriteFile(scratch_ / "filler.cpp", "static __attribute__((used)) int filler;");
  Shell(
      "g++ -g -gsplit-dwarf -c filler.cpp && g++ -g -O1 -no-pie $(yes filler.o | head -600) first.cpp second.cpp "
      "-Wl,--compress-debug-sections=zstd -o program && ./program >address");
  ExpectComplete();
}

// A mapped file that a build cuts short would end the process.
TEST_F(Binary, NoDwoFileIsMappedOrKeptOpen) {
  Build("-g -gsplit-dwarf");
  Symbolizer symbolizer(program_, options_, [](std::uint64_t) {});
  const std::uint64_t address = std::stoull(ReadFile(scratch_ / "address"));
  ASSERT_EQ(symbolizer.Symbolize(address).frames.size(), 2);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    EXPECT_THAT(line, testing::Not(HasSubstr(scratch_.path().string())));
  for (const auto& open : std::filesystem::directory_iterator("/proc/self/fd")) {
    EXPECT_NE(std::filesystem::read_symlink(open).extension(), ".dwo");
  }
  Shell("truncate -s 0 *.dwo");
  EXPECT_EQ(symbolizer.Symbolize(address).frames.size(), 2);
}

TEST_F(Binary, ABrokenUnitCostsOnlyItsOwnFunctions) {
  Build("-g");
  // The version of the first unit's line table, and then that of the unit itself.
  for (const char* section : {".debug_line", ".debug_info"}) {
    Shell(fmt::format(
        "g++ -g -O1 second.cpp first.cpp -o program && objcopy --dump-section {0}=part program && "
        "printf c | dd of=part bs=1 seek=4 conv=notrunc status=none && objcopy --update-section {0}=part program",
        section));
    const SymbolTable symbols = Read();
    EXPECT_EQ(symbols.Find(inlined_)->line(), 3) << section;
    EXPECT_THAT(symbols.notes(), Contains(HasSubstr("are left out"))) << section;
  }
}

TEST_F(Binary, AllFunctionsGiveWhatTheWantedOnesGive) {
  Build("-g");
  const SymbolTable all = BinarySymbols(program_, std::nullopt, options_, {}).Select(std::vector{fill_});
  const SymbolTable wanted = Read();
  ASSERT_EQ(all.functions().size(), 1);
  EXPECT_EQ(all.Find(fill_)->name, "Box::Fill()");
  EXPECT_EQ(all.Find(fill_)->positions, wanted.Find(fill_)->positions);
  EXPECT_EQ(all.Find(fill_)->calls, wanted.Find(fill_)->calls);
}

TEST_F(Binary, ReadingWaitsForTheBudgetAndGivesItBack) {
  Build("-g");
  MemoryBudget budget(1000, std::chrono::milliseconds(1));
  const auto read = [&] { BinarySymbols(program_, std::nullopt, {.budget = &budget}, {}); };
  {
    const MemoryBudget::Reservation other = budget.Reserve(500);
    EXPECT_THAT(read, FailsWith(ErrorCode::kUnavailable, "work_memory"));
  }
  read();
  EXPECT_EQ(budget.stats().used_bytes, 0);
}

TEST_F(Binary, TellsTheAllocatorsApartThroughThePltAndTheGot) {
  WriteFile(scratch_ / "calls.cpp", R"(#include <cstdlib>
#include <cstring>
#include <filesystem>
void* volatile keep; void* (*volatile pointer)(size_t);
int main(int count, char** words) {
  keep = new char[count];
  keep = malloc(count);
  keep = realloc(keep, count);
  keep = strdup(words[0]);
  keep = pointer(count);
})");
  for (const char* flags : {"", "-fno-plt", "-no-pie", "-fcf-protection -Wl,-z,ibtplt", "-Wl,-z,now -shared -fPIC"}) {
    Shell(fmt::format("g++ -g -O1 {} calls.cpp -o program", flags));
    const SymbolTable symbols = Read();
    const FunctionSymbol& main = *symbols.Find(GuidOf("main"));
    std::map<std::uint32_t, std::optional<Allocator>> by_line;
    for (const CallTarget& call : main.calls) by_line[call.position.line_offset] = AllocatorAt(main, call.position);
    EXPECT_EQ(by_line, (decltype(by_line){{1, Allocator::kNew},
                                          {2, Allocator::kMalloc},
                                          {3, Allocator::kRealloc},
                                          {4, Allocator::kLibrary},
                                          {5, std::nullopt}}))
        << flags;
  }
}

TEST_F(Binary, SaysWhichDwoFileIsMissing) {
  Build("-g -gsplit-dwarf");
  Shell("rm *first.dwo");
  EXPECT_THAT(Read().notes(), testing::Contains(HasSubstr("first.dwo")));
}

TEST_F(Binary, ACopyThatTheLinkerDiscardedIsNoSecondDefinition) {
  Build("-g");
  WriteFile(scratch_ / "dead.cpp",
            "static __attribute__((noinline)) void Twin() { asm(\"\"); }\nvoid Dead() { Twin(); }");
  WriteFile(scratch_ / "live.cpp",
            "\nstatic __attribute__((noinline)) void Twin() { asm(\"\"); }\nint main() { Twin(); }");
  Shell("g++ -g -O1 -ffunction-sections -Wl,--gc-sections dead.cpp live.cpp -o program");
  EXPECT_THAT(Read().Find(twin_)->definitions, ElementsAre(Definition{scratch_ / "live.cpp", 2}));
}

TEST_F(Binary, RefusesOtherFilesByName) {
  const auto check = [&] { CheckBinary(program_); };
  EXPECT_THAT(check, FailsWith(ErrorCode::kSystem, "No such file"));
  ASSERT_EQ(mkfifo(program_.c_str(), 0600), 0);
  EXPECT_THAT(check, FailsWith(ErrorCode::kUnsupported, "a pipe"));
  Shell("rm program && echo '#!/bin/sh' >program");
  EXPECT_THAT(check, FailsWith(ErrorCode::kUnsupported, "a script"));
  WriteFile(program_, ReadFixture("tiny-llvm22-v4"));
  EXPECT_THAT(check, FailsWith(ErrorCode::kUnsupported, "but a profile"));
  Shell("g++ -c -x c++ /dev/null -o program");
  EXPECT_THAT(check, FailsWith(ErrorCode::kUnsupported, "give the linked program"));
}

TEST_F(Binary, EveryCutIsRefused) {
  Build("-g");
  const std::string bytes = ReadFile(program_);
  for (std::size_t length = 4; length < bytes.size(); length += length < 200 ? 1 : 97) {
    WriteFile(program_, std::string_view(bytes).substr(0, length));
    ASSERT_THAT([&] { CheckBinary(program_); }, FailsWith(ErrorCode::kCorrupt, "cut short")) << length;
  }
}

TEST_F(Binary, AChangedByteGivesAnAnswerOrAnError) {
  std::mt19937 random(1);
  for (const char* flags : {"-g", "-gdwarf-4", "-g -gsplit-dwarf", "-g -Wl,--compress-debug-sections=zstd",
                            "-g -gdwarf64 -gno-as-loc-support"}) {
    Build(flags);
    const std::string bytes = ReadFile(program_);
    // The debug sections follow .comment, and the tables of symbols and sections follow them.
    const std::size_t start = bytes.find("GCC: (");
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
      std::string damaged = bytes;
      if (round % 10 == 0) damaged[random() % 64] = static_cast<char>(random());
      damaged[start + random() % (bytes.size() - start)] = static_cast<char>(random());
      refused += IsRefused(program_, damaged) ? 1 : 0;
    }
    EXPECT_GT(refused, 0) << flags;
  }
}

TEST_F(Binary, AStringWithoutAnEndIsRefused) {
  Build("-g");
  Shell(
      "objcopy --dump-section .debug_str=text program && printf x >>text && "
      "objcopy --update-section .debug_str=text program");
  EXPECT_THAT([&] { Read(); }, FailsWith(ErrorCode::kCorrupt, "broken in .debug_str"));
}

TEST_F(Binary, ARewriteDuringTheReadIsWorthAnotherTry) {
  Build("-g");
  const Progress rewrite{[&](std::string_view, std::uint64_t done, std::uint64_t) {
    if (done == 1) WriteFile(program_, "");
  }};
  EXPECT_THAT([&] { Read(rewrite); }, FailsWith(ErrorCode::kUnavailable, "changed while it was read"));
}

TEST_F(Binary, ReadingCanBeCancelled) {
  Build("-g");
  std::stop_source stop;
  const Progress progress{[&](std::string_view, std::uint64_t, std::uint64_t) { stop.request_stop(); },
                          stop.get_token()};
  EXPECT_THAT([&] { Read(progress); }, FailsWith(ErrorCode::kCancelled, ""));
}

}  // namespace
}  // namespace memprofd

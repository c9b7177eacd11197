#include "core/symbols/name_lookup.h"

#include "tests/core/symbols/tables.h"
#include "tests/support/errors.h"

namespace memprofd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class NameLookup : public testing::Test {
 protected:
  std::string Found(std::string_view name) const { return symbols_.Find(FindFunction(symbols_, name))->symbol; }

  std::vector<std::string> Offered(std::string_view name, ErrorCode code) const {
    std::vector<std::string> offered;
    try {
      ADD_FAILURE() << name << " gave " << Found(name);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code) << name;
      for (const Candidate& candidate : error.candidates()) offered.push_back(candidate.symbol);
    }
    return offered;
  }

  const SymbolTable symbols_{{
      SymbolOf("main"),
      SymbolOf("_ZN2db5Table6InsertEPKci"),
      SymbolOf("_ZN2db5Table3GetEi"),
      SymbolOf("_ZNK2db5Table3GetEi"),
      SymbolOf("_ZN2db5Table3GetEv"),
      SymbolOf("_ZN2db5TableC1Ev"),
      SymbolOf("_ZN2db5TableC2Ev"),
      SymbolOf("_ZN2db4PoolIiE4GrowEm"),
      SymbolOf("_ZN2db4PoolIS0_IcEE4GrowEm"),
      SymbolOf("_ZN2db4MakeIiEEPT_m"),
      SymbolOf("_ZN2db12_GLOBAL__N_15ParseB5cxx11Ev"),
      SymbolOf("_ZN12_GLOBAL__N_14OpenEv"),
      SymbolOf("_Z4Openv"),
      SymbolOf("_ZNSt7__cxx114listIiE5clearEv"),
      SymbolOf("_ZN2db5TablelsEi"),
  }};
};

TEST_F(NameLookup, FindsEveryFunctionByItsSymbol) {
  for (const FunctionSymbol& function : symbols_.functions()) EXPECT_EQ(Found(function.symbol), function.symbol);
  EXPECT_EQ(Found("_Z4Openv.llvm.123"), "_Z4Openv");
}

TEST_F(NameLookup, TakesAnySpellingThatIsUnique) {
  for (const char* name : {"db::Table::Insert(char const*, int)", "db::Table::Insert", "::db::Table::Insert",
                           "db :: Table :: Insert (char const *,int)", "void db::Table::Insert(char const*, int)"}) {
    EXPECT_EQ(Found(name), "_ZN2db5Table6InsertEPKci");
  }
  for (const char* name : {"int* db::Make<int>(unsigned long)", "db::Make<int>(unsigned long)", "db::Make<int>",
                           "db::Make(unsigned long)", "db::Make"}) {
    EXPECT_EQ(Found(name), "_ZN2db4MakeIiEEPT_m");
  }
  EXPECT_EQ(Found("db::Pool<db::Pool<char>>::Grow"), "_ZN2db4PoolIS0_IcEE4GrowEm");
  EXPECT_EQ(Found("db::Parse"), "_ZN2db12_GLOBAL__N_15ParseB5cxx11Ev");
  EXPECT_EQ(Found("std::list::clear"), "_ZNSt7__cxx114listIiE5clearEv");
  EXPECT_EQ(Found("db::Table::operator <<"), "_ZN2db5TablelsEi");
}

TEST_F(NameLookup, PrefersTheClosestSpelling) {
  EXPECT_EQ(Found("db::Table::Get( int )"), "_ZN2db5Table3GetEi");
  EXPECT_EQ(Found("db::Table::Get(int)const"), "_ZNK2db5Table3GetEi");
  EXPECT_EQ(Found("db::Table::Get(void)"), "_ZN2db5Table3GetEv");
  EXPECT_EQ(Found("Open"), "_Z4Openv");
  EXPECT_EQ(Found("(anonymous namespace)::Open"), "_ZN12_GLOBAL__N_14OpenEv");
}

TEST_F(NameLookup, NeverGuessesAmongOverloadsInstancesOrConstructorVariants) {
  EXPECT_THAT(Offered("db::Table::Get", ErrorCode::kAmbiguous), testing::SizeIs(3));
  EXPECT_THAT(Offered("db::Pool::Grow", ErrorCode::kAmbiguous), testing::SizeIs(2));
  EXPECT_THAT(Offered("db::Table::Table()", ErrorCode::kAmbiguous),
              UnorderedElementsAre("_ZN2db5TableC1Ev", "_ZN2db5TableC2Ev"));
}

TEST_F(NameLookup, SuggestsForANearMiss) {
  for (const char* name : {"db::Table::Insrt", "db::table::insert", "Insert", "db::Table::Insert(int)", "nser"}) {
    EXPECT_THAT(Offered(name, ErrorCode::kNotFound), ElementsAre("_ZN2db5Table6InsertEPKci")) << name;
  }
  EXPECT_THAT(Offered("nothing_alike", ErrorCode::kNotFound), IsEmpty());
  EXPECT_THAT(Offered(std::string(100'000, '<'), ErrorCode::kNotFound), IsEmpty());
}

TEST_F(NameLookup, SearchIgnoresCase) {
  EXPECT_THAT(SearchFunctions(symbols_, "table::INS"), ElementsAre(GuidOf("_ZN2db5Table6InsertEPKci")));
  EXPECT_THAT(SearchFunctions(symbols_, "pool::grow"), testing::SizeIs(2));
  EXPECT_THAT(SearchFunctions(symbols_, "TableC2"), testing::SizeIs(1));
  EXPECT_THAT(SearchFunctions(symbols_, "absent"), IsEmpty());
  const std::vector<Guid> in_db = SearchFunctions(symbols_, "db::");
  EXPECT_THAT(in_db, testing::SizeIs(11));
  EXPECT_TRUE(std::ranges::is_sorted(in_db));
}

TEST(NameCandidates, AreLimitedButCountedInFull) {
  std::vector<FunctionSymbol> functions;
  functions.reserve(500);
  for (int i = 0; i < 500; ++i) functions.push_back(SymbolOf(fmt::format("_Z1fILi{}EEvv", i)));
  const SymbolTable symbols(functions);
  EXPECT_EQ(FindFunction(symbols, "f<321>"), GuidOf("_Z1fILi321EEvv"));
  EXPECT_THAT([&] { FindFunction(symbols, "f"); }, FailsWith(ErrorCode::kAmbiguous, "fits 500 functions"));
  EXPECT_THAT([&] { FindFunction(symbols, "f"); },
              testing::Throws<Error>(testing::Property(&Error::candidates, testing::SizeIs(kMaxNameCandidates))));
}

}  // namespace
}  // namespace memprofd

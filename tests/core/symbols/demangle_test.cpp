#include "core/symbols/demangle.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "core/symbols/cxx_name.h"

namespace memprofd {
namespace {

TEST(Demangle, GivesTheFullAndTheShortName) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"main", "main", "main"},
      {"f", "f", "f"},
      {"_Zebra", "_Zebra", "_Zebra"},
      {"_GLOBAL__sub_I_a.cpp", "_GLOBAL__sub_I_a.cpp", "_GLOBAL__sub_I_a.cpp"},
      {"_ZL3dupv", "dup()", "dup"},
      {"_ZL3dupv.__uniq.77", "dup() [clone .__uniq.77]", "dup"},
      {"_ZNK1a1B1fEi", "a::B::f(int) const", "a::B::f"},
      {"_ZN1AIiEC2Ev", "A<int>::A()", "A::A"},
      {"_ZN1AIiED0Ev", "A<int>::~A()", "A::~A"},
      {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()", "(anonymous namespace)::f"},
      {"_Z1fIiEPN12_GLOBAL__N_11AET_", "(anonymous namespace)::A* f<int>(int)", "f"},
      {"_ZN1A4nameB5cxx11Ev", "A::name[abi:cxx11]()", "A::name"},
      {"_Z1fIiEPFvcET_", "void (*f<int>(int))(char)", "f"},
      {"_Z1fIiERA3_T_v", "int (&f<int>()) [3]", "f"},
      {"_Z1fIiEM1AFivEv", "int (A::*f<int>())()", "f"},
      {"_Z1fM1Ai", "f(int A::*)", "f"},
      {"_Z1fIiEDTplfp_fp_ET_", "decltype ({parm#1}+{parm#1}) f<int>(int)", "f"},
      {"_ZN1AclEv", "A::operator()()", "A::operator()"},
      {"_ZN1AixEm", "A::operator[](unsigned long)", "A::operator[]"},
      {"_ZN1AptEv", "A::operator->()", "A::operator->"},
      {"_ZltIiEbT_1A", "bool operator< <int>(int, A)", "operator<"},
      {"_ZlsIiEbT_1A", "bool operator<< <int>(int, A)", "operator<<"},
      {"_ZgtIiEbT_1A", "bool operator><int>(int, A)", "operator>"},
      {"_ZNK1AssERKS_", "A::operator<=>(A const&) const", "A::operator<=>"},
      {"_Znam", "operator new[](unsigned long)", "operator new[]"},
      {"_Zli2_ky", "operator\"\" _k(unsigned long long)", "operator\"\" _k"},
      {"_ZNK1AcvPKcEv", "A::operator char const*() const", "A::operator char const*"},
      {"_ZN1AcvN1n1BIiEEEv", "A::operator n::B<int>()", "A::operator n::B"},
      {"_ZN1AcvPFviEEv", "A::operator void (*)(int)()", "A::operator void(*)(int)"},
      {"_ZN9operators1fEv", "operators::f()", "operators::f"},
      {"_ZZ1fiENKUlcE0_clEc", "f(int)::{lambda(char)#2}::operator()(char) const", "f::{lambda#2}::operator()"},
      {"_ZZNK1A1fEvENK3$_0clEv", "A::f() const::$_0::operator()() const", "A::f::$_0::operator()"},
      {"_ZN1AIFviEE1fEv", "A<void (int)>::f()", "A::f"},
      {"_ZN1AIXadL_Zlt1BS0_EEE1fEv", "A<&(operator<(B, B))>::f()", "A::f"},
  };
  for (const auto& [symbol, name, short_name] : cases) {
    EXPECT_EQ(Demangle(symbol).name, name);
    EXPECT_EQ(Demangle(symbol).short_name, short_name);
    if (symbol.starts_with("_Z")) {
      EXPECT_EQ(SplitName(name).short_name, short_name);
    }
  }
}

TEST(Demangle, ReadsWhatItCanOfManglingsFromClang18) {
  const DemangledName constrained = Demangle("_ZNSt13move_iteratorIPcEppEiQnt16forward_iteratorIT_E");
  EXPECT_THAT(constrained.name, testing::StartsWith("std::move_iterator<char*>::operator++(int)"));
  EXPECT_EQ(constrained.short_name, "std::move_iterator::operator++");

  const std::string with_kinds = "_ZN1n3BoxIcE3putIiTnNSt9enable_ifIXsr1TIT_E5valueEbE4typeELb1EEEvS4_";
  EXPECT_THAT(Demangle(with_kinds, {"put<int, true>"}).name, testing::HasSubstr("n::Box<char>::put<int, true>("));
  EXPECT_EQ(Demangle(with_kinds).short_name, "n::Box::put");
  EXPECT_EQ(Demangle("_ZNK1AclITk1CiEEvT_", {"operator()<int>"}).short_name, "A::operator()");
  EXPECT_EQ(Demangle("_ZNVKO1A1fITk1CiEEvT_", {"f<int>"}).short_name, "A::f");
  EXPECT_EQ(Demangle("_Z3addITk6NumberiET_S0_", {"add<int>"}).short_name, "add");
  EXPECT_THAT(Demangle("_ZZN1n1fITk1CiEEvT_ENKUlvE_clEv", {"operator()"}).short_name,
              testing::MatchesRegex("n::f::.*operator\\(\\)"));
}

// The full names are llvm-cxxfilt's, which also prints the hash of Rust's older scheme.
TEST(Demangle, ReadsWhatLibibertysCxxDemanglerAloneGetsWrong) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"_RNvCs1234_3app11build_table", "app::build_table", "app::build_table"},
      {"_RINvCs1234_3app4growhEB2_", "app::grow::<u8>", "app::grow"},
      {"_RNvMCs1234_3appINtB2_3VechE4push", "<app::Vec<u8>>::push", "app::Vec::push"},
      {"_ZN3app11build_table17h0123456789abcdefE", "app::build_table", "app::build_table"},
      {"_ZN42_$LT$a..Vec$LT$T$GT$$u20$as$u20$b..Cln$GT$5clone17h0123456789abcdefE", "<a::Vec<T> as b::Cln>::clone",
       "<a::Vec as b::Cln>::clone"},
      {"_ZNH3net6Socket7ReserveERS0_i", "net::Socket::Reserve(this net::Socket&, int)", "net::Socket::Reserve"},
      {"_ZN5GuardC2B2v2IcEET_m", "Guard::Guard[abi:v2]<char>(char, unsigned long)", "Guard::Guard"},
      {"_ZN1AIiEC1B1aB1bIcEERA3_T_", "A<int>::A[abi:a][abi:b]<char>(char (&) [3])", "A::A"},
  };
  for (const auto& [symbol, name, short_name] : cases) {
    EXPECT_EQ(Demangle(symbol).name, name);
    EXPECT_EQ(Demangle(symbol).short_name, short_name);
  }
}

TEST(Demangle, TakesDwarfsScopesWhereItFails) {
  EXPECT_FALSE(IsReadable("_ZN!1a1fEv"));
  EXPECT_EQ(Demangle("_ZN!1a1fEv", {"f<int>", "a::B<char>::"}).name, "a::B<char>::f<int>(...)");
  EXPECT_EQ(Demangle("_ZN!1a1fEv", {"f<int>", "a::B<char>::"}).short_name, "a::B::f");
  EXPECT_EQ(Demangle("_ZN1a1fEv", {"g", "b::"}).short_name, "a::f");
}

TEST(Demangle, TakesLongSymbols) {
  const std::string word(3000, 'x');
  EXPECT_EQ(Demangle("_Z1f3000" + word).name, "f(" + word + ")");
  EXPECT_EQ(Demangle("_ZN1n1fI" + std::string(100'000, 'i') + "EEvv").short_name, "n::f");
  EXPECT_EQ(Demangle("_Z1f" + std::string(8000, 'P') + "i").short_name, "f");
}

TEST(Demangle, StopsANameThatDoublesWithEveryParameter) {
  std::string symbol = "_Z1f1PIiiE";
  for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += fmt::format("S_IS{0}_S{0}_E", last);
  }
  EXPECT_EQ(Demangle(symbol).name, "f(...)");
}

TEST(SplitName, SeparatesParametersAndQualifiers) {
  const NameParts parts =
      SplitName("std::pair<int, char> const& a::B<int>::f<x>(void (*)(int), char) const && [clone .cold]");
  EXPECT_EQ(parts.qualified, "a::B<int>::f<x>");
  EXPECT_EQ(parts.parameters, "(void (*)(int), char)");
  EXPECT_EQ(parts.qualifiers, " const &&");
}

TEST(SplitName, EndsOnAnyText) {
  const std::vector<std::string> pieces = {"<",        ">",        "(",     ")",       "{",    "}",   "[",  "]",
                                           "::",       ":",        " ",     "*",       "&",    "#",   "->", "a",
                                           "operator", "decltype", "[abi:", "{lambda", "\"\"", "\xff"};
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto left = random() % 10; left > 0; --left) text += pieces[random() % pieces.size()];
    EXPECT_LE(LastComponent(SplitName(text).short_name).size(), 2 * text.size()) << text;
  }
}

}  // namespace
}  // namespace memprofd

#include "core/symbols/type_name.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "core/symbols/type_layout.h"

namespace memprofd {
namespace {

std::string NameForPeople(std::string_view name) {
  DataType type;
  NameType(type, name);
  return type.name;
}

TEST(TypeName, IsTheSameFromBothCompilersAndLibraries) {
  for (const char* name : {"std::vector<long unsigned int*, std::allocator<long unsigned int*> >",
                           "std::__1::vector<unsigned long *, std::__1::allocator<unsigned long *> >"}) {
    EXPECT_EQ(SimpleTypeName(name), "std::vector<unsigned long*>");
  }
  for (const char* name :
       {"std::_Rb_tree_node<std::pair<int const, std::__cxx11::basic_string<char, std::char_traits<char>, "
        "std::allocator<char> > > >",
        "std::__1::__tree_node<std::__1::__value_type<int, std::__1::basic_string<char, std::__1::char_traits<char>, "
        "std::__1::allocator<char> > >, void *>"}) {
    EXPECT_EQ(NameForPeople(name), "std::map<int, std::string> node");
  }
}

TEST(TypeName, SaysWhatStorageIsFor) {
  EXPECT_EQ(NameForPeople("std::_Rb_tree_node<std::pair<int, int> >"), "std::set<std::pair<int, int>> node");
  EXPECT_EQ(NameForPeople("std::__detail::_Hash_node<std::pair<A *const, B>, false>"),
            "std::unordered_map<A*, B> node");
  EXPECT_EQ(NameForPeople("std::_Sp_counted_ptr<(anonymous namespace)::A*, (__gnu_cxx::_Lock_policy)2>"),
            "std::shared_ptr<A> control block");
  EXPECT_EQ(NameForPeople("std::_Sp_counted_ptr_inplace<A, std::allocator<void>, (__gnu_cxx::_Lock_policy)2>"),
            "std::make_shared<A>");
  EXPECT_EQ(NameForPeople("Own<std::allocator<int> >"), "Own<std::allocator<int>>");
}

TEST(TypeName, TakesAnyText) {
  for (const char* name : {"", "std::_", "std::_List_node<", "std::_Sp_counted_ptr<>", ">>,(", "a\xff <"}) {
    EXPECT_EQ(NameForPeople(name).empty(), *name == '\0');
  }
}

std::uint64_t LayOut(std::vector<TypeMember>& members, std::uint32_t alignment) {
  std::uint32_t end = 0;
  for (TypeMember& member : members) {
    member.offset = (end + member.alignment - 1) / member.alignment * member.alignment;
    end = member.offset + member.size;
  }
  return (end + alignment - 1) / alignment * alignment;
}

TEST(Packing, IsTheSmallestOfAllOrders) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    DataType type;
    for (char name = 'a'; name < 'f'; ++name) {
      const std::uint32_t alignment = 1U << random() % 5;
      type.members.push_back(
          {.name = {name}, .size = alignment * static_cast<std::uint32_t>(1 + random() % 3), .alignment = alignment});
      type.alignment = std::max(type.alignment, alignment);
    }
    type.size = LayOut(type.members, type.alignment);
    std::uint64_t smallest = type.size;
    for (std::vector<TypeMember> order = type.members;
         std::ranges::next_permutation(order, {}, &TypeMember::name).found;) {
      smallest = std::min(smallest, LayOut(order, type.alignment));
    }
    EXPECT_EQ(PackingOf(type).value_or(Packing()).size, smallest);
  }
}

}  // namespace
}  // namespace memprofd

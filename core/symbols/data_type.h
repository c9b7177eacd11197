#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace memprofd {

struct TypeMember {
  enum Kind : std::uint8_t { kData, kBase, kVtablePointer };

  std::string name;  // Empty for a base, and for an anonymous struct or union.
  std::string type;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;  // Of a bit field, the bytes that it has bits in. 0 for an empty base.
  std::uint32_t alignment = 1;
  Kind kind = kData;
  std::uint32_t bit_offset = 0;  // From `offset`.
  std::uint32_t bit_size = 0;    // 0 unless it is a bit field.
  // Its type is only declared, so it is taken to reach up to the next member.
  bool is_size_assumed = false;

  std::uint64_t end() const { return std::uint64_t{offset} + size; }
  friend bool operator==(const TypeMember&, const TypeMember&) = default;
};

// A type that a program allocates.
struct DataType {
  static constexpr std::size_t kMaxMembers = 4096;

  enum Role : std::uint8_t {
    kPlain,
    kStorage,       // A library's own, such as a map's node. Its name says what it is for, and takes no "[]".
    kControlBlock,  // That of a shared_ptr whose object lies elsewhere.
  };

  std::string name;        // For people.
  std::uint32_t size = 0;  // 0 if it is unknown.
  std::uint32_t alignment = 1;
  Role role = kPlain;
  bool is_union = false;
  bool is_flexible = false;  // Its last member is an array that may reach past `size`.
  std::string file;          // Empty for the standard library's types, and where it is unknown.
  std::uint32_t line = 0;
  std::vector<TypeMember> members;  // By offset.
  std::string problem;              // Why a class has no members here.
  // The class that a kStorage holds at `value_offset`, or that a kControlBlock points to. It has no value itself.
  std::shared_ptr<const DataType> value;
  std::uint32_t value_offset = 0;
};

}  // namespace memprofd

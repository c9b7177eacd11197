#pragma once

#include <set>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// Writes the stacks of one answer: as arrays of frames, or as arrays of indexes into one table. Stacks repeat their
// frames, so each is rendered once and then copied.
class StackWriter {
 public:
  // Without a table, the rendered frames are forgotten at this size, so that an export's memory has a bound.
  static constexpr std::size_t kMaxRenderedBytes = 16 << 20;

  // Given the `hidden` functions, each frame says whether it is one.
  StackWriter(const Envelope& envelope, bool as_table, const std::set<Guid>* hidden = nullptr)
      : rendered_(envelope), as_table_(as_table), hidden_(hidden) {}

  // The frames' indexes in the file's array, if given, spare hashing them. That pays over many stacks.
  void StackMember(AnswerWriter& json, std::string_view key, std::span<const Frame> stack,
                   std::span<const std::uint32_t> array_indexes = {});
  // The `frames` table, if that form was asked for. It comes after the last stack.
  void TableMember(JsonWriter& json) const;

 private:
  struct Rendered {
    std::uint32_t index;
    std::uint32_t length;
    std::uint32_t start;
  };
  struct Recent {
    std::uint32_t array_index = UINT32_MAX;
    Rendered text{};
  };
  static constexpr std::size_t kRecentFrames = 1 << 16;

  Rendered Render(const Frame& frame);
  Rendered TextOf(const Frame& frame);

  AnswerWriter rendered_;  // With commas between the frames.
  HashMap<Frame, Rendered> by_frame_;
  std::vector<Recent> recent_;   // By the low bits of an array index.
  std::vector<Rendered> texts_;  // Of one stack.
  const bool as_table_;
  const std::set<Guid>* const hidden_;
};

}  // namespace memprofd

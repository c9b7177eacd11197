#include "proto-json/answers/stack_writer.h"

#include "core/base/vectors.h"

namespace memprofd {

StackWriter::Rendered StackWriter::Render(const Frame& frame) {
  const std::size_t start = rendered_.BeginObject().size() - 1;
  rendered_.Member("guid", frame.guid).Member("line_offset", frame.line_offset);
  rendered_.Member("column", frame.column).Member("inline", frame.is_inline);
  rendered_.NameMembers(rendered_.SymbolOf(frame.guid), frame.line_offset, frame.column);
  if (hidden_ != nullptr) rendered_.Member("hidden", hidden_->contains(frame.guid));
  const std::size_t length = rendered_.EndObject().size() - start;
  return {static_cast<std::uint32_t>(by_frame_.size() - 1), static_cast<std::uint32_t>(length),
          static_cast<std::uint32_t>(start)};
}

StackWriter::Rendered StackWriter::TextOf(const Frame& frame) {
  const auto [found, is_new] = by_frame_.try_emplace(frame);
  if (is_new) found->second = Render(frame);
  return found->second;
}

void StackWriter::StackMember(AnswerWriter& json, std::string_view key, std::span<const Frame> stack,
                              std::span<const std::uint32_t> array_indexes) {
  if (!as_table_ && rendered_.size() > kMaxRenderedBytes) {
    rendered_.clear();
    by_frame_.clear();
    recent_.clear();
  }
  if (!array_indexes.empty()) recent_.resize(kRecentFrames);
  const std::size_t size_before = rendered_.size();
  const std::span<Rendered> texts = ScratchSpan(texts_, stack.size());
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (array_indexes.empty()) {
      texts[i] = TextOf(stack[i]);
    } else {
      // Finding the text by the frame's index saves a quarter of an export's time.
      Recent& recent = recent_[array_indexes[i] % kRecentFrames];
      if (recent.array_index != array_indexes[i]) recent = {array_indexes[i], TextOf(stack[i])};
      texts[i] = recent.text;
    }
    PrefetchLine(rendered_.data() + texts[i].start);
    PrefetchLine(rendered_.data() + texts[i].start + texts[i].length);
  }
  json.Key(key).BeginArray();
  for (const Rendered& text : texts) {
    as_table_ ? json.Value(text.index) : json.Raw({rendered_.data() + text.start, text.length});
  }
  json.EndArray();
  if (as_table_) json.AddOtherBytes(rendered_.size() - size_before);
}

void StackWriter::TableMember(JsonWriter& json) const {
  if (as_table_) json.Key("frames").BeginArray().Raw(rendered_.view()).EndArray();
}

}  // namespace memprofd

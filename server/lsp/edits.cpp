#include "server/lsp/edits.h"

#include <algorithm>
#include <memory>
#include <random>
#include <utility>

namespace memprofd::lsp {
namespace {

// Where a text of this extent ends if it starts at `start`.
TextPosition After(TextPosition start, TextPosition extent) {
  return {start.line + extent.line, (extent.line == 0 ? start.character : 0) + extent.character};
}

// The position, counted from an origin that is not after it.
TextPosition Since(TextPosition origin, TextPosition position) {
  return {position.line - origin.line, position.character - (position.line == origin.line ? origin.character : 0)};
}

// A text as a treap of short views: in order from left to right, and balanced by random ranks.
struct Piece {
  std::string_view text;
  TextPosition own_extent;
  TextPosition extent;  // With both subtrees.
  std::uint_fast32_t rank = 0;
  std::unique_ptr<Piece> left;
  std::unique_ptr<Piece> right;
};
using Rope = std::unique_ptr<Piece>;

TextPosition ExtentOf(const Rope& rope) { return rope ? rope->extent : TextPosition(); }

Rope Measured(Rope rope) {
  rope->extent = After(After(ExtentOf(rope->left), rope->own_extent), ExtentOf(rope->right));
  return rope;
}

Rope Joined(Rope first, Rope second) {
  if (!first) return second;
  if (!second) return first;
  if (first->rank > second->rank) {
    first->right = Joined(std::move(first->right), std::move(second));
    return Measured(std::move(first));
  }
  second->left = Joined(std::move(first), std::move(second->left));
  return Measured(std::move(second));
}

Rope RopeOf(std::string_view text) {
  constexpr std::size_t kPieceBytes = 256;
  thread_local std::minstd_rand random;
  Rope rope;
  while (!text.empty()) {
    // No piece ends inside a character or a line end.
    std::size_t size = std::min(text.size(), kPieceBytes);
    while (size < text.size() && ((text[size] & 0xC0) == 0x80 || text.substr(size - 1, 2) == "\r\n")) ++size;
    auto piece = std::make_unique<Piece>();
    piece->text = text.substr(0, size);
    piece->extent = piece->own_extent = EndOfText(piece->text);
    piece->rank = random();
    rope = Joined(std::move(rope), std::move(piece));
    text.remove_prefix(size);
  }
  return rope;
}

// What is before the position, and the rest.
std::pair<Rope, Rope> SplitAt(Rope rope, TextPosition position) {
  if (!rope) return {};
  const TextPosition start = ExtentOf(rope->left);
  const TextPosition end = After(start, rope->own_extent);
  if (position < start) {
    auto [before, rest] = SplitAt(std::move(rope->left), position);
    return {std::move(before), Joined(std::move(rest), Measured(std::move(rope)))};
  }
  if (position >= end) {
    auto [before, rest] = SplitAt(std::move(rope->right), Since(end, position));
    return {Joined(Measured(std::move(rope)), std::move(before)), std::move(rest)};
  }
  const std::size_t cut = ByteOffset(rope->text, Since(start, position));
  return {Joined(std::move(rope->left), RopeOf(rope->text.substr(0, cut))),
          Joined(RopeOf(rope->text.substr(cut)), std::move(rope->right))};
}

void AppendRope(const Rope& rope, std::string& text) {
  if (!rope) return;
  AppendRope(rope->left, text);
  text += rope->text;
  AppendRope(rope->right, text);
}

}  // namespace

std::string ApplyEdits(std::string_view text, std::span<const Edit> edits) {
  Rope rope = RopeOf(text);
  for (const Edit& edit : edits) {
    auto [up_to_end, rest] = SplitAt(std::move(rope), std::max(edit.start, edit.end));
    rope = Joined(Joined(SplitAt(std::move(up_to_end), edit.start).first, RopeOf(edit.text)), std::move(rest));
  }
  std::string edited;
  AppendRope(rope, edited);
  return edited;
}

}  // namespace memprofd::lsp

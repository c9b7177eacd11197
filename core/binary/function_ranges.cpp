#include "core/binary/function_ranges.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

// Version 1 with 32-bit numbers, which is what linkers write. A pointer and a count follow, and then the entries.
constexpr std::string_view kUnwindIndexStart = "\x01\x1b\x03\x3b";
constexpr std::size_t kUnwindIndexHeaderBytes = 12;
constexpr std::size_t kUnwindEntryBytes = 8;

}  // namespace

FunctionRanges::FunctionRanges(const ElfFile& file) : symbols_(file.FunctionSymbols()) {
  std::ranges::sort(symbols_, [](const ElfSymbol& a, const ElfSymbol& b) {
    if (a.address != b.address) return a.address < b.address;
    return std::tuple(a.name.find_first_not_of('_'), a.name.size(), a.name) <
           std::tuple(b.name.find_first_not_of('_'), b.name.size(), b.name);
  });
  const ElfFile::Section* const section = file.FindSection(".eh_frame_hdr");
  const std::string_view bytes = section != nullptr ? file.BytesOf(*section) : "";
  if (bytes.size() < kUnwindIndexHeaderBytes || !bytes.starts_with(kUnwindIndexStart)) return;
  unwind_index_ = bytes.substr(kUnwindIndexHeaderBytes);
  unwind_index_address_ = section->header.sh_addr;
}

FunctionRanges::Function FunctionRanges::At(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &ElfSymbol::address);
  if (after != symbols_.begin() && after[-1].address != 0) {
    const std::span names(std::ranges::lower_bound(symbols_, after[-1].address, {}, &ElfSymbol::address), after);
    const auto covers = [&](const ElfSymbol& symbol) { return address - symbol.address < symbol.size; };
    if (std::ranges::any_of(names, covers)) return {after[-1].address, names};
  }
  return {UnwindStartOf(address)};
}

bool FunctionRanges::Mentions(std::string_view name) const {
  return std::ranges::find(symbols_, name, &ElfSymbol::name) != symbols_.end();
}

std::uint64_t FunctionRanges::UnwindStartOf(std::uint64_t address) const {
  const auto start_of = [&](std::uint32_t entry) {
    return unwind_index_address_ + LoadUnaligned<std::int32_t>(unwind_index_.data() + entry * kUnwindEntryBytes);
  };
  const auto entries = std::views::iota(0U, static_cast<std::uint32_t>(unwind_index_.size() / kUnwindEntryBytes));
  const auto after = std::ranges::upper_bound(entries, address, {}, start_of);
  return after == entries.begin() ? address : start_of(after[-1]);
}

}  // namespace memprofd

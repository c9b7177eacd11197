#include "server/runtime/recorder/frame_rule.h"

#include <dlfcn.h>
#include <dwarf.h>

#include <algorithm>
#include <optional>
#include <span>

namespace memprofd::recorder {
namespace {

constexpr std::uint64_t kFramePointerRegister = 6;
constexpr std::uint64_t kStackPointerRegister = 7;
constexpr std::uint64_t kReturnAddressRegister = 16;
constexpr FrameRule kComplexRule{.kind = FrameRule::kComplex};

// The tables are those that the program's own exceptions rely on, so they are trusted.
class TableReader {
 public:
  explicit TableReader(Address at) : at_(at) {}

  Address at() const { return at_; }
  void Skip(std::uint64_t bytes) { at_ += bytes; }

  template <typename T>
  T Read() {
    T value;
    __builtin_memcpy(&value, PointerAt<const void>(at_), sizeof value);
    at_ += sizeof value;
    return value;
  }
  std::uint64_t ReadUnsigned() { return ReadLeb128(false); }
  std::int64_t ReadSigned() { return static_cast<std::int64_t>(ReadLeb128(true)); }

  // Without the base that the encoding may name.
  std::uint64_t ReadEncoded(std::uint8_t encoding) {
    switch (encoding & 0x7) {
      case DW_EH_PE_uleb128:
        return ReadUnsigned();
      case DW_EH_PE_udata2:
        return Read<std::uint16_t>();
      case DW_EH_PE_udata4:
        return Read<std::uint32_t>();
      default:
        return Read<std::uint64_t>();
    }
  }

 private:
  std::uint64_t ReadLeb128(bool is_signed) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t byte = 0;
    do {
      byte = Read<std::uint8_t>();
      if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
      shift += 7;
    } while (byte >= 0x80);
    return is_signed && shift < 64 && (byte & 0x40) != 0 ? value | ~std::uint64_t{0} << shift : value;
  }

  Address at_;
};

// A common information entry: what the descriptions of many functions share.
struct CommonEntry {
  std::uint64_t code_factor = 1;
  std::int64_t data_factor = 1;
  std::uint8_t address_encoding = DW_EH_PE_absptr;
  bool has_augmentation_data = false;
  AddressRange instructions;
};

// Nothing for a signal frame, or for an unknown kind of entry.
std::optional<CommonEntry> ReadCommonEntry(Address start) {
  TableReader in(start);
  CommonEntry entry;
  entry.instructions.end = start + sizeof(std::uint32_t) + in.Read<std::uint32_t>();
  in.Skip(sizeof(std::uint32_t));
  const auto version = in.Read<std::uint8_t>();
  const std::string_view augmentation = PointerAt<const char>(in.at());
  in.Skip(augmentation.size() + 1);
  entry.code_factor = in.ReadUnsigned();
  entry.data_factor = in.ReadSigned();
  if ((version != 1 && version != 3) || in.ReadUnsigned() != kReturnAddressRegister) return std::nullopt;
  for (const char letter : augmentation) {
    if (letter == 'z') {
      entry.has_augmentation_data = true;
      in.ReadUnsigned();
    } else if (letter == 'R') {
      entry.address_encoding = in.Read<std::uint8_t>();
    } else if (letter == 'P') {
      in.ReadEncoded(in.Read<std::uint8_t>());
    } else if (letter == 'L') {
      in.Skip(1);
    } else {
      return std::nullopt;
    }
  }
  entry.instructions.begin = in.at();
  return entry;
}

// Runs the call frame instructions of one function up to an address, for the registers that a walk needs.
class RuleBuilder {
 public:
  RuleBuilder(const CommonEntry& common, Address function, Address wanted)
      : common_(common), location_(function), wanted_(wanted) {}

  FrameRule Build(AddressRange instructions) {
    if (!Run(common_.instructions)) return kComplexRule;
    initial_ = row_;
    if (!Run(instructions)) return kComplexRule;
    if (row_.return_address == kUndefined) return {.kind = FrameRule::kOutermost};
    const FrameRule rule{
        .kind = row_.base == kFramePointerRegister ? FrameRule::kFromFramePointer : FrameRule::kFromStackPointer,
        .frame_words = static_cast<std::uint32_t>(row_.offset / 8),
        .frame_pointer_words = static_cast<std::uint32_t>(-row_.frame_pointer / 8)};
    const bool is_simple = (row_.base == kFramePointerRegister || row_.base == kStackPointerRegister) &&
                           row_.return_address == -8 && row_.stack_pointer == kUnchanged &&
                           std::int64_t{rule.frame_words} * 8 == row_.offset &&
                           std::int64_t{rule.frame_pointer_words} * -8 == row_.frame_pointer;
    return is_simple ? rule : kComplexRule;
  }

 private:
  // A register is saved at a negative offset from the caller's stack pointer, or is one of these.
  static constexpr std::int64_t kUnchanged = 0;
  static constexpr std::int64_t kUndefined = 1;
  static constexpr std::int64_t kComputed = 2;

  struct Row {
    std::uint64_t base = 0;  // A register, or 0 for an expression.
    std::int64_t offset = 0;
    std::int64_t frame_pointer = kUnchanged;
    std::int64_t stack_pointer = kUnchanged;
    std::int64_t return_address = kUnchanged;
    std::int64_t other = kUnchanged;

    std::int64_t& operator[](std::uint64_t number) {
      return number == kFramePointerRegister    ? frame_pointer
             : number == kStackPointerRegister  ? stack_pointer
             : number == kReturnAddressRegister ? return_address
                                                : other;
    }
  };

  bool Run(AddressRange instructions) {
    for (TableReader in(instructions.begin); in.at() < instructions.end && location_ <= wanted_;) {
      const auto code = in.Read<std::uint8_t>();
      const std::uint8_t operand = code & 0x3f;
      if (code - operand == DW_CFA_advance_loc) {
        location_ += operand * common_.code_factor;
      } else if (code - operand == DW_CFA_offset) {
        row_[operand] = Scaled(in.ReadUnsigned());
      } else if (code - operand == DW_CFA_restore) {
        row_[operand] = initial_[operand];
      } else if (!RunLocationOrBase(code, in) && !RunRegister(code, in)) {
        return false;
      }
    }
    return true;
  }

  bool RunLocationOrBase(std::uint8_t code, TableReader& in) {
    switch (code) {
      case DW_CFA_nop:
        return true;
      case DW_CFA_GNU_args_size:
        in.ReadUnsigned();
        return true;
      case DW_CFA_advance_loc1:
        location_ += in.Read<std::uint8_t>() * common_.code_factor;
        return true;
      case DW_CFA_advance_loc2:
        location_ += in.Read<std::uint16_t>() * common_.code_factor;
        return true;
      case DW_CFA_advance_loc4:
        location_ += in.Read<std::uint32_t>() * common_.code_factor;
        return true;
      case DW_CFA_def_cfa:
        row_.base = in.ReadUnsigned();
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        row_.offset = static_cast<std::int64_t>(in.ReadUnsigned());
        return true;
      case DW_CFA_def_cfa_register:
        row_.base = in.ReadUnsigned();
        return true;
      case DW_CFA_def_cfa_expression:
        row_.base = 0;
        in.Skip(in.ReadUnsigned());
        return true;
      case DW_CFA_remember_state:
        if (remembered_count_ == remembered_.size()) return false;
        remembered_[remembered_count_++] = row_;
        return true;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) return false;
        row_ = remembered_[--remembered_count_];
        return true;
      default:
        return false;
    }
  }

  bool RunRegister(std::uint8_t code, TableReader& in) {
    const std::uint64_t number = in.ReadUnsigned();
    switch (code) {
      case DW_CFA_offset_extended:
        row_[number] = Scaled(in.ReadUnsigned());
        return true;
      case DW_CFA_offset_extended_sf:
        row_[number] = in.ReadSigned() * common_.data_factor;
        return true;
      case DW_CFA_restore_extended:
        row_[number] = initial_[number];
        return true;
      case DW_CFA_undefined:
        row_[number] = kUndefined;
        return true;
      case DW_CFA_same_value:
        row_[number] = kUnchanged;
        return true;
      case DW_CFA_register:
        row_[number] = kComputed;
        in.ReadUnsigned();
        return true;
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        row_[number] = kComputed;
        in.Skip(in.ReadUnsigned());
        return true;
      default:
        return false;
    }
  }

  std::int64_t Scaled(std::uint64_t offset) const { return static_cast<std::int64_t>(offset) * common_.data_factor; }

  const CommonEntry& common_;
  Address location_;
  const Address wanted_;
  Row row_;
  Row initial_;
  std::array<Row, 2> remembered_;
  std::size_t remembered_count_ = 0;
};

// `index` is the module's .eh_frame_hdr, which lists its functions by address.
FrameRule ReadRule(Address index, Address call) {
  struct IndexEntry {
    std::int32_t function;
    std::int32_t description;
  };
  TableReader header(index + 1);
  const auto section_encoding = header.Read<std::uint8_t>();
  const auto count_encoding = header.Read<std::uint8_t>();
  if (header.Read<std::uint8_t>() != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return kComplexRule;
  header.ReadEncoded(section_encoding);
  const std::uint64_t count = header.ReadEncoded(count_encoding);
  const std::span entries(PointerAt<const IndexEntry>(header.at()), count);
  const auto after =
      std::ranges::upper_bound(entries, call, {}, [&](const IndexEntry& entry) { return index + entry.function; });
  if (after == entries.begin()) return {};

  const Address function = index + after[-1].function;
  TableReader in(index + after[-1].description);
  const auto length = in.Read<std::uint32_t>();
  if (length == UINT32_MAX) return kComplexRule;
  const Address body = in.at();
  const std::optional<CommonEntry> common = ReadCommonEntry(body - in.Read<std::uint32_t>());
  if (!common) return kComplexRule;
  in.ReadEncoded(common->address_encoding);
  if (call - function >= in.ReadEncoded(common->address_encoding)) return {};
  if (common->has_augmentation_data) in.Skip(in.ReadUnsigned());
  return RuleBuilder(*common, function, call).Build({in.at(), body + length});
}

}  // namespace

FrameRule FrameRules::Load(Address return_address, Set& set) {
  dl_find_object module;
  // Nothing is kept of an address outside the modules, since one may be loaded there later.
  if (_dl_find_object(PointerAt<void>(return_address - 1), &module) != 0) return {};
  const FrameRule rule =
      module.dlfo_eh_frame == nullptr ? FrameRule{} : ReadRule(AddressOf(module.dlfo_eh_frame), return_address - 1);
  set[1].store(set[0].load(std::memory_order_relaxed), std::memory_order_relaxed);
  set[0].store(return_address / kSets << 32 | std::bit_cast<std::uint32_t>(rule), std::memory_order_relaxed);
  return rule;
}

void FrameRules::Clear() {
  for (Set& set : sets_) {
    for (std::atomic<std::uint64_t>& way : set) {
      // Pages that were never written stay unmapped.
      if (way.load(std::memory_order_relaxed) != 0) way.store(0, std::memory_order_relaxed);
    }
  }
}

}  // namespace memprofd::recorder

#include "core/index/type_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/source/source_map.h"
#include "core/symbols/allocator.h"
#include "core/symbols/type_name.h"

namespace memprofd {
namespace {

enum class SizeFit : std::uint8_t { kObject, kFlexible, kArray, kBytes, kNone };

// Nodes of a list or a tree, and the headers that other objects start with, come one by one.
bool PointsToItself(const DataType& type) {
  return std::ranges::count(type.members, type.name + '*', &TypeMember::type) != 0;
}

SizeFit FitOf(const DataType& type, TypedCall::Form form, const SizesAndLifetimes& blocks) {
  if (type.size == 0) return form == TypedCall::kArray ? SizeFit::kArray : SizeFit::kObject;
  // Where the schema has no extremes they are 0, and one of 4 GiB or more is cut off.
  const auto all_sizes = [&](auto test) {
    return (blocks.min_size == 0 || blocks.min_size >= UINT32_MAX || test(blocks.min_size)) &&
           (blocks.max_size == 0 || blocks.max_size >= UINT32_MAX || test(blocks.max_size));
  };
  const bool is_exact =
      blocks.total_size == blocks.count * type.size && all_sizes([&](std::uint64_t size) { return size == type.size; });
  if (form != TypedCall::kArray && is_exact) return SizeFit::kObject;
  if (form != TypedCall::kArray && type.is_flexible && !type.members.empty()) {
    const std::uint64_t head = type.members.back().offset;
    const bool has_head = all_sizes([&](std::uint64_t size) { return size >= head; });
    return has_head && blocks.total_size >= blocks.count * head ? SizeFit::kFlexible : SizeFit::kNone;
  }
  if (form == TypedCall::kObject || (form == TypedCall::kAny && PointsToItself(type))) return SizeFit::kNone;
  // `new[]` puts the number of elements before those that have a destructor.
  for (const std::uint64_t cookie : {0U, form == TypedCall::kArray ? std::max(type.alignment, 8U) : 0U}) {
    if ((blocks.total_size - blocks.count * cookie) % type.size == 0 &&
        all_sizes([&](std::uint64_t size) { return size >= cookie && (size - cookie) % type.size == 0; })) {
      return type.size == 1 ? SizeFit::kBytes : SizeFit::kArray;
    }
  }
  return SizeFit::kNone;
}

struct FittedType {
  SizeFit fit = SizeFit::kNone;
  const DataType* type = nullptr;
};

FittedType BestOf(const TypedCall& call, const Profile& profile, ContextIndex context) {
  FittedType best;
  for (const std::shared_ptr<const DataType>& type : call.types) {
    SizeFit worst = SizeFit::kObject;
    for (const std::uint64_t offset : profile.Contexts().InfoOffsetsOf(context)) {
      worst = std::max(worst, FitOf(*type, call.form, profile.reader().ReadSizesAndLifetimes(offset)));
    }
    if (worst < best.fit) best = {worst, type.get()};
  }
  return best;
}

// The T of "std::allocator<T>::allocate(…)", which is all that a build with -gmlt tells.
std::string_view AllocatedAccordingTo(const FunctionSymbol& function) {
  const std::string_view name = function.name;
  const std::size_t end = name.rfind(">::allocate");
  if (!function.short_name.ends_with("allocator::allocate") || end == std::string_view::npos) return {};
  const bool is_standard = name.starts_with("std::") || name.starts_with("__gnu_cxx::new_allocator<");
  return is_standard ? Trimmed(name.substr(0, end).substr(name.find('<') + 1)) : "";
}

bool HaveOneLayout(const DataType& a, const DataType& b) {
  const auto place = [](const TypeMember& member) { return std::tie(member.name, member.offset); };
  return a.size == 0 || b.size == 0 ||
         (a.size == b.size &&
          (a.members.empty() || b.members.empty() || std::ranges::equal(a.members, b.members, {}, place, place)));
}

}  // namespace

TypeTable::TypeTable(const Profile& profile, const SymbolTable& symbols, std::span<const std::string> system_prefixes)
    : profile_(profile), types_(1) {
  ReadNames(symbols);
  NumberTypes(system_prefixes);
}

void TypeTable::ReadNames(const SymbolTable& symbols) {
  const auto named = [&](std::string_view name, std::uint32_t size, bool is_storage) {
    const auto [known, is_new] = named_only_.try_emplace(std::string(name));
    DataType& type = known->second;
    if (!is_new) return &type;
    NameType(type, name);
    type.size = size;
    if (is_storage) type.role = DataType::kStorage;
    if (size == 0) type.problem = "the binary has only its name; build with -g";
    return &type;
  };
  for (const Guid guid : profile_.Functions().guids()) {
    FunctionTypes& function = functions_.emplace_back(FunctionTypes{symbols.Find(guid)});
    if (function.symbol == nullptr) continue;
    const std::string_view name = function.symbol->short_name;
    function.is_allocator = SoundsLikeAllocator(name);
    function.is_string = name.starts_with("std::string::") ||
                         (name.starts_with("std::") && name.find("::basic_string") != std::string_view::npos);
    if (function.is_string) {
      const bool is_wide = function.symbol->name.find("basic_string<wchar_t") != std::string::npos;
      function.by_name = is_wide ? named("std::wstring text", 4, true) : named("std::string text", 1, true);
    } else if (name.ends_with("strdup") || name.ends_with("strndup")) {
      function.by_name = named("char", 1, false);
    } else if (const std::string_view element = AllocatedAccordingTo(*function.symbol); !element.empty()) {
      function.by_name = named(element, 0, false);
    }
  }
}

void TypeTable::NumberTypes(std::span<const std::string> system_prefixes) {
  // Of each name: the distinct layouts, each with the types that have it. The one that tells most comes first.
  std::map<std::string_view, std::vector<std::vector<const DataType*>>> layouts;
  const auto add = [&](const DataType* type) {
    if (type == nullptr || !indexes_.try_emplace(type).second) return;
    auto& of_name = layouts[type->name];
    auto alike = std::ranges::find_if(of_name, [&](const auto& known) { return HaveOneLayout(*known[0], *type); });
    if (alike == of_name.end()) alike = of_name.emplace(alike);
    alike->push_back(type);
    const auto detail = [](const DataType* one) { return std::pair(one->members.size(), one->size); };
    if (detail(type) > detail(alike->front())) std::swap(alike->front(), alike->back());
  };
  for (const FunctionTypes& function : functions_) {
    if (function.symbol == nullptr) continue;
    for (const TypedCall& call : function.symbol->typed_calls) {
      for (const std::shared_ptr<const DataType>& type : call.types) {
        add(type.get());
        add(type->value.get());
      }
    }
  }
  has_layouts_ = !layouts.empty();
  for (const auto& [name, type] : named_only_) add(&type);

  for (const auto& [name, of_name] : layouts) {
    std::map<std::string, int> uses;
    for (const std::vector<const DataType*>& alike : of_name) {
      const DataType& type = *alike.front();
      std::string where = type.file.empty() ? fmt::format("{} bytes", type.size)
                                            : fmt::format("{}:{}", FileNameOf(type.file), type.line);
      if (const int earlier = uses[where]++; earlier > 0) where += fmt::format(", {}", earlier + 1);
      const std::string suffix = of_name.size() > 1 ? fmt::format(" ({})", where) : "";
      const bool is_own = !type.file.empty() && !IsSystemFile(type.file, system_prefixes);
      for (const DataType* one : alike) indexes_[one] = static_cast<TypeIndex>(types_.size());
      types_.push_back({type.name + suffix, &type, type.role == DataType::kStorage && type.members.empty(), is_own});
      if (type.role == DataType::kPlain) types_.push_back({type.name + "[]" + suffix, &type, true, is_own});
    }
  }
  for (TypeIndex index{}; index < types_.size(); index = static_cast<TypeIndex>(index + 1))
    by_name_[types_[index].name] = index;
}

TypeIndex TypeTable::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : kUnknownType;
}

std::uint32_t TypeTable::SizeOf(std::string_view name) const {
  const DataType* const element = types_[Find(name)].element;
  return element != nullptr ? element->size : 0;
}

// By the first function above the allocator's, or by the allocator itself.
TypeIndex TypeTable::TypeByName(std::span<const FrameIndex> stack, bool wants_string) const {
  for (const FrameIndex frame : stack) {
    const FunctionTypes& function = functions_[profile_.Functions().Of(frame)];
    if (function.by_name != nullptr && function.is_string == wants_string) {
      const TypeIndex index = IndexOf(*function.by_name);
      return static_cast<TypeIndex>(index + (types_[index].element->role == DataType::kPlain ? 1 : 0));
    }
    if (!function.is_allocator) break;
  }
  return kUnknownType;
}

TypeIndex TypeTable::TypeOf(ContextIndex context, StackCursor& cursor) const {
  if (types_.size() == 1) return kUnknownType;
  const std::span<const Frame> frames = profile_.Frames().frames();
  const std::span<const FrameIndex> stack = cursor.Read(profile_.Contexts().PositionOf(context));
  if (const TypeIndex text = TypeByName(stack, true); text != kUnknownType) return text;
  FittedType best;
  bool has_candidates = false;
  std::vector<Position> positions;
  for (const FrameIndex index : stack) {
    positions.push_back({frames[index].line_offset, frames[index].column});
    if (frames[index].is_inline) continue;
    const FunctionTypes& function = functions_[profile_.Functions().Of(index)];
    if (function.symbol == nullptr) break;
    bool is_returned = function.is_allocator && function.symbol->calls.empty();
    FittedType here;
    // A macro can put several calls at one position.
    for (const TypedCall& call :
         std::ranges::equal_range(function.symbol->typed_calls, positions, {}, &TypedCall::positions)) {
      const FittedType fitted = BestOf(call, profile_, context);
      if (fitted.fit == here.fit && fitted.type != nullptr &&
          (here.type == nullptr || IndexOf(*here.type) != IndexOf(*fitted.type))) {
        here.type = nullptr;
      }
      if (fitted.fit < here.fit) here = fitted;
      has_candidates |= !call.types.empty();
      is_returned |= call.is_returned;
    }
    if (here.fit < best.fit) best = here;
    if (best.fit == SizeFit::kObject || !is_returned) break;
    positions.clear();
  }
  if (best.type == nullptr) return has_candidates ? kUnknownType : TypeByName(stack, false);
  const bool is_array = best.fit >= SizeFit::kArray && types_[IndexOf(*best.type)].element->role == DataType::kPlain;
  return static_cast<TypeIndex>(IndexOf(*best.type) + (is_array ? 1 : 0));
}

std::span<const TypeIndex> TypeTable::OfContexts(const std::stop_token& stop) const {
  const auto build = [&] {
    LargeVector<TypeIndex> types(profile_.Contexts(stop).size());
    RunInParts(types.size(), PartsFor(types.size()), [&](std::size_t, std::size_t begin, std::size_t end) {
      StackCursor cursor(profile_.Frames());
      for (auto context = static_cast<ContextIndex>(begin); context < end; ++context) {
        ThrowIfStopped(stop);
        types[context] = TypeOf(context, cursor);
      }
    });
    return types;
  };
  return of_contexts_.Get(build, stop);
}

std::uint64_t TypeTable::memory_bytes() const {
  std::uint64_t bytes = BytesHeldBy(functions_, types_);
  for (const BlockType& type : types_) {
    bytes += 3 * type.name.size();
    if (type.element == nullptr || type.is_array) continue;
    for (const TypeMember& member : type.element->members)
      bytes += sizeof member + member.name.size() + member.type.size();
  }
  return bytes;
}

}  // namespace memprofd

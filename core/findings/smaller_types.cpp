#include <map>

#include "core/findings/detectors.h"
#include "core/symbols/type_layout.h"

namespace memprofd {
namespace {

// Of every `per_bytes` that are allocated as some block type, changing `type` saves `saved`.
struct SavingRate {
  const DataType* type = nullptr;
  std::uint64_t saved = 0;
  std::uint64_t per_bytes = 1;
};

SavingRate RateOfMakeShared(const DataType& control_block) {
  // The one block has the counts but no pointer. An object of unknown size is taken to fill its chunk, which saves
  // least.
  const std::uint64_t object =
      control_block.value != nullptr && control_block.value->size != 0 ? control_block.value->size : 24;
  const std::uint64_t together = ChunkSizeOf(control_block.size - sizeof(void*) + object);
  const std::uint64_t apart = ChunkSizeOf(control_block.size) + ChunkSizeOf(object);
  return {&control_block, apart - std::min(apart, together), control_block.size};
}

SavingRate RateOf(const TypeTable& table, const BlockType& block) {
  if (block.element == nullptr || block.element->size <= sizeof(void*)) return {};
  const DataType& element = *block.element;
  if (element.role == DataType::kControlBlock) return RateOfMakeShared(element);
  const BlockType& own = element.value != nullptr ? table[table.IndexOf(*element.value)] : block;
  const std::optional<Packing> packing = own.is_own ? PackingOf(*own.element) : std::nullopt;
  if (!packing) return {};
  const std::uint64_t less = std::min<std::uint64_t>(own.element->size - packing->size, element.size);
  return {own.element, block.is_array ? less : ChunkSizeOf(element.size) - ChunkSizeOf(element.size - less),
          element.size};
}

}  // namespace

std::vector<TypeSaving> FindTypeSavings(const Selection& selection, Metric metric) {
  const Question& question = selection.question();
  const TypeTable& table = question.names->types();
  std::vector<SavingRate> rates;
  for (const BlockType& block : table.types()) rates.push_back(RateOf(table, block));
  const FunctionLines& lines = question.profile.Lines(question.stop);
  const std::span<const TypeIndex> types = table.OfContexts(question.stop);
  std::map<std::pair<std::uint32_t, TypeIndex>, TypeSaving> by_line_and_type;
  for (ContextIndex context{}; context < types.size(); ++context) {
    const SavingRate& rate = rates[types[context]];
    if (rate.saved == 0) continue;
    const Totals totals = selection.TotalsOf(context);
    std::uint64_t saved = totals[metric] / rate.per_bytes * rate.saved;
    if (table[types[context]].is_array && totals[Metric::kAllocCount] != 0) {
      // A short array may stay in its size class.
      const std::uint64_t mean = std::max<std::uint64_t>(totals[Metric::kTotalSize] / totals[Metric::kAllocCount], 1);
      if (ChunkSizeOf(mean) == ChunkSizeOf(mean - mean / rate.per_bytes * rate.saved)) saved = 0;
    }
    if (saved == 0) continue;
    const std::uint32_t line = lines.Of(selection.FirstVisibleOf(context));
    TypeSaving& sum =
        by_line_and_type.try_emplace({line, table.IndexOf(*rate.type)}, TypeSaving{line, rate.type}).first->second;
    sum.saved_size = SaturatingAdd(sum.saved_size, saved);
    sum.contexts.push_back(context);
  }
  std::vector<TypeSaving> savings;
  savings.reserve(by_line_and_type.size());
  for (auto& [key, saving] : by_line_and_type) savings.push_back(std::move(saving));
  return savings;
}

}  // namespace memprofd

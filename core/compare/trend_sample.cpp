#include "core/compare/trend_sample.h"

#include <algorithm>
#include <protozero/buffer_string.hpp>

namespace memprofd {
namespace {

std::uint64_t HashOfCode(const FunctionSymbol& symbol) {
  std::uint64_t hash = 0;
  for (const Position& position : symbol.positions) hash = Mix(Mix(hash + 1, position.line_offset), position.column);
  return hash;
}

bool IsStillTrue(const PlaceOwner& owner, const FunctionSymbol* symbol) {
  if (symbol == nullptr || !owner.symbol) return symbol == nullptr && !owner.symbol;
  return owner.symbol->name == symbol->name && owner.symbol->definitions == symbol->definitions &&
         owner.symbol->other_files == symbol->other_files && owner.code_hash == HashOfCode(*symbol);
}

}  // namespace

std::uint64_t PlaceOwner::KeyOf(const Place& place) {
  return place.name.empty() ? Bits(place.guid) : Mix(HashSeed(), std::hash<std::string_view>()(place.name));
}

TrendSample::TrendSample(const MetricSet& metrics, const Names* names, const Breakdown& breakdown, Scope scope,
                         const TrendSample* neighbour)
    : totals_(breakdown.totals), metrics_(metrics) {
  if (names != nullptr) fit_ = names->fit().verdict;
  std::vector<const PlaceRow*> rows;
  rows.reserve(breakdown.rows.size());
  for (const PlaceRow& row : breakdown.rows) rows.push_back(&row);
  std::ranges::sort(rows, {}, &PlaceRow::place);
  for (auto row = rows.begin(); row != rows.end();) {
    const Place& first = (*row)->place;
    const auto end = std::find_if(row, rows.end(), [&](const PlaceRow* other) {
      return other->place.guid != first.guid || other->place.name != first.name;
    });
    AddOwner(first, names, neighbour);
    protozero::add_varint_to_buffer(&layout_, static_cast<std::uint64_t>(end - row));
    for (; row != end; ++row) {
      protozero::add_varint_to_buffer(&layout_, (*row)->place.line_offset);
      for (std::size_t metric = 0; metric < values_.size(); ++metric) {
        if (!metrics.Has(kAllMetrics[metric])) continue;
        protozero::add_varint_to_buffer(&values_[metric], (*row)->totals[scope].values[metric]);
      }
    }
  }
  owners_.shrink_to_fit();
  layout_.shrink_to_fit();
  memory_bytes_ += owners_.size() * sizeof(owners_[0]) + layout_.size();
  for (std::string& values : values_) {
    values.shrink_to_fit();
    memory_bytes_ += values.size();
  }
}

void TrendSample::AddOwner(const Place& place, const Names* names, const TrendSample* neighbour) {
  const FunctionSymbol* symbol = names != nullptr ? names->symbols().Find(place.guid) : nullptr;
  const std::uint32_t type_size = names != nullptr ? names->types().SizeOf(place.name) : 0;
  if (neighbour != nullptr) {
    const Place whole{place.guid, 0, place.name};
    const auto known =
        std::ranges::lower_bound(neighbour->owners_, whole, {}, [](const auto& owner) { return owner->PlaceAt(0); });
    if (known != neighbour->owners_.end() && (*known)->PlaceAt(0) == whole && (*known)->type_size == type_size &&
        IsStillTrue(**known, symbol)) {
      owners_.push_back(*known);
      return;
    }
  }
  PlaceOwner owner{PlaceOwner::KeyOf(place), place.guid, std::string(place.name)};
  owner.type_size = type_size;
  memory_bytes_ += sizeof(PlaceOwner) + owner.name.size();
  if (symbol != nullptr) {
    owner.symbol = {.name = symbol->name,
                    .short_name = symbol->short_name,
                    .definitions = symbol->definitions,
                    .other_files = symbol->other_files};
    owner.code_hash = HashOfCode(*symbol);
    memory_bytes_ += symbol->name.size() + symbol->short_name.size();
    for (const Definition& definition : symbol->definitions)
      memory_bytes_ += sizeof(Definition) + definition.file.size();
  }
  owners_.push_back(std::make_shared<const PlaceOwner>(std::move(owner)));
}

}  // namespace memprofd

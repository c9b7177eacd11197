#include "core/query/type_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/advice.h"
#include "core/base/text.h"
#include "core/query/selection.h"
#include "core/symbols/cxx_name.h"
#include "core/symbols/type_name.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kHistogramCellBytes = 8;

const BlockType& FindType(const TypeTable& table, std::string_view asked) {
  constexpr std::size_t kMaxNamed = 10;
  TypeIndex index = table.Find(asked);
  if (index == kUnknownType) {
    const std::string key = NameKey(SimpleTypeName(asked.substr(0, asked.size() - (asked.ends_with("[]") ? 2 : 0))));
    std::vector<std::string_view> names;
    for (const BlockType& type : table.types().subspan(1)) {
      if (&table[table.IndexOf(*type.element)] != &type) continue;
      const std::string known = NameKey(type.element->name);
      if (known == key || known.ends_with("::" + key)) names.push_back(type.name);
    }
    if (names.empty())
      Fail(ErrorCode::kNotFound, "no type of the profile is named '{}'{}", asked, Advice(NextStep::kListTypes));
    if (names.size() > 1) {
      Fail(ErrorCode::kAmbiguous, "'{}' fits {} types; give one of: {}", asked, names.size(),
           fmt::join(std::span(names).first(std::min(names.size(), kMaxNamed)), "; "));
    }
    index = table.Find(names[0]);
  }
  return table[table.IndexOf(*table[index].element)];
}

// Adds up histograms by where each cell starts in an object, which folds arrays onto their element.
class AccessFolder {
 public:
  explicit AccessFolder(const DataType& type) : type_(type) {}

  // The objects start at `first`, and there is one unless it `is_array`.
  void Add(const AccessHistogram& histogram, std::uint64_t first, bool is_array, std::uint64_t all_accesses) {
    std::uint64_t end = histogram.cells.size() * kHistogramCellBytes;
    if (!is_array && !type_.is_flexible) end = std::min(end, first + type_.size);
    double scale = 1;
    if (is_array && histogram.is_truncated && end >= first + type_.size) {
      end -= (end - first) % type_.size;
      const auto cells = std::span(histogram.cells).first(end / kHistogramCellBytes);
      scale = static_cast<double>(all_accesses) / std::max(std::accumulate(cells.begin(), cells.end(), 0.0), 1.0);
    }
    is_scaled_ |= histogram.is_truncated && (is_array || first + type_.size > end);
    has_histograms_ |= !histogram.cells.empty();
    for (std::uint64_t index = first / kHistogramCellBytes; index * kHistogramCellBytes < end; ++index) {
      auto offset = static_cast<std::int64_t>(index * kHistogramCellBytes - first);
      if (is_array && offset > 0) offset %= type_.size;
      Cell& cell = cells_[{offset, is_array}];
      cell.count += static_cast<double>(histogram.cells[index]) * scale;
      cell.is_saturated |= histogram.saturated.contains(index);
    }
  }

  void Finish(TypeReport& report) const {
    if (!has_histograms_) return;
    report.are_accesses_scaled = is_scaled_;
    report.accesses.resize(type_.members.size());
    std::vector<MemberAccesses*> covered;
    for (const auto& [start, cell] : cells_) {
      covered.clear();
      for (std::size_t i = 0; i < type_.members.size(); ++i) {
        // In an array, a cell may reach into the next element.
        if (Covers(start.first, i) || (start.second && Covers(start.first - type_.size, i)))
          covered.push_back(&report.accesses[i]);
      }
      for (MemberAccesses* member : covered) {
        member->count =
            SaturatingAdd(member->count, static_cast<std::uint64_t>(std::min(std::round(cell.count), 1e19)));
        member->is_saturated |= cell.is_saturated;
        member->is_shared |= covered.size() > 1;
      }
    }
  }

 private:
  struct Cell {
    double count = 0;
    bool is_saturated = false;
  };

  bool Covers(std::int64_t start, std::size_t index) const {
    const TypeMember& member = type_.members[index];
    const bool is_endless = type_.is_flexible && index + 1 == type_.members.size();
    return start + std::int64_t{kHistogramCellBytes} > member.offset &&
           (is_endless || (member.size != 0 && start < static_cast<std::int64_t>(member.end())));
  }

  const DataType& type_;
  std::map<std::pair<std::int64_t, bool>, Cell> cells_;  // By start, and whether it is of an array.
  bool has_histograms_ = false;
  bool is_scaled_ = false;
};

}  // namespace

TypeReport ReportType(const Question& question, std::string_view name) {
  const TypeTable& table = question.names->types();
  TypeReport report{&FindType(table, name)};
  const DataType& type = *report.type->element;
  report.holes = HolesOf(type);
  for (const Hole& hole : report.holes) report.padding += hole.size;
  report.packing = PackingOf(type);

  const Selection selection(question);
  const std::span<const TypeIndex> types = table.OfContexts(question.stop);
  AccessFolder folder(type);
  for (ContextIndex context{}; context < types.size(); ++context) {
    const BlockType& block = table[types[context]];
    if (block.element == nullptr) continue;
    const DataType* const value = block.element->role == DataType::kStorage ? block.element->value.get() : nullptr;
    const bool is_value = value != nullptr && table[table.IndexOf(*value)].element == &type;
    const Totals totals = block.element == &type || is_value ? selection.TotalsOf(context) : Totals();
    if (totals.contexts == 0) continue;
    ThrowIfStopped(question.stop);
    report.totals += totals;
    if (type.size == 0 || type.members.empty()) continue;
    const bool is_array = block.is_array && !is_value;
    const std::uint64_t smallest =
        question.profile.reader().ReadSizesAndLifetimes(selection.contexts().InfoOffsetsOf(context)[0]).min_size;
    const std::uint64_t cookie = is_array ? smallest % type.size : 0;
    folder.Add(question.profile.HistogramOf(context), is_value ? block.element->value_offset : cookie, is_array,
               totals[Metric::kAccessCount]);
  }
  folder.Finish(report);
  return report;
}

}  // namespace memprofd

#include "server/api/call.h"

#include <algorithm>

#include "core/symbols/name_lookup.h"

namespace memprofd {

void Call::Adopt(std::shared_ptr<const Generation> generation) {
  used_.push_back({std::string(profile_name()), std::move(generation)});
}

const Generation& Call::Use(std::string_view name, std::string_view revision_parameter) {
  auto used = std::ranges::find(used_, name, &UsedProfile::asked_name);
  if (used == used_.end()) used = used_.insert(used, {std::string(name), services_.catalog.Acquire(name)});
  const Generation& generation = *used->generation;
  if (const auto pinned = target_.Text(revision_parameter); pinned && *pinned != generation.revision()) {
    Fail(ErrorCode::kProfileChanged, "profile '{}' has changed since the first page; start again without {}",
         generation.name(), revision_parameter);
  }
  return generation;
}

const Generation& Call::Open() { return Use(profile_name(), "revision"); }

const Generation& Call::OpenBase() {
  Open();
  return Use(target_.Text("base").value_or(""), "base_revision");
}

void Call::RequireIntact() const {
  for (const UsedProfile& used : used_) used.generation->RequireIntact();
}

const Names& Call::RequireNames(const Generation& generation, std::string_view needed_for) const {
  if (const Names* names = NamesOf(generation)) return *names;
  if (const std::optional<Error> error = generation.symbols_error()) {
    Fail(ErrorCode::kNeedsSymbols, "{} needs symbols, and they failed to load: {}", needed_for, error->what());
  }
  Fail(ErrorCode::kNeedsSymbols, "{} needs symbols; give memprofd the profiled program with --binary, or --symbols",
       needed_for);
}

Question Call::Ask(const Generation& generation, const Lens& lens) const {
  if (lens.filter.type) RequireClasses(generation, "type");
  return {generation.profile(), NamesOf(generation), lens.thresholds, lens.filter, stop_};
}

Envelope Call::EnvelopeOf(const Generation& generation, PageRange range) const {
  const Names* names = NamesOf(generation);
  return {generation.name(), generation.profile().schema(), names != nullptr ? &names->symbols() : nullptr, range,
          [this](std::uint64_t offset) { return LinkToPage(offset); }};
}

std::string Call::LinkToPage(std::uint64_t offset) const {
  const Generation& generation = *used_.front().generation;
  std::vector<std::pair<std::string, std::string>> pins = {
      {"profile", generation.name()}, {"offset", std::to_string(offset)}, {"revision", generation.revision()}};
  if (used_.size() > 1) pins.emplace_back("base_revision", used_.back().generation->revision());
  return target_.With(std::move(pins));
}

Guid Call::Resolve(const Generation& generation, const FunctionRef& function, bool is_known) const {
  if (is_known || function.name.empty()) return function.guid;
  if (const Names* names = NamesOf(generation)) return FindFunction(names->symbols(), function.name);
  Fail(ErrorCode::kNotFound,
       "profile '{}' has nothing under the linkage name '{}' ({}); demangled names need --binary or --symbols",
       generation.name(), function.name, Hex(function.guid));
}

void RequireFields(const Generation& generation, std::initializer_list<Field> fields, std::string_view needed_for) {
  for (const Field field : fields) {
    if (generation.profile().schema().Has(field)) continue;
    Fail(ErrorCode::kBadRequest, "{} needs the field {}, which profile '{}' lacks; /summary lists those that it has",
         needed_for, TraitsOf(field).name, generation.name());
  }
}

void RequireClasses(const Generation& generation, std::string_view needed_for) {
  RequireFields(generation, {Field::kAllocCount, Field::kTotalLifetime, Field::kTotalLifetimeAccessDensity},
                needed_for);
}

void RequireMetric(const Generation& generation, Metric metric) {
  if (const auto field = MissingField(generation.profile().schema(), metric)) {
    RequireFields(generation, {*field}, fmt::format("measuring by {}", NameOf(metric)));
  }
}

}  // namespace memprofd

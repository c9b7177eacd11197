#include "server/api/call.h"

#include <algorithm>
#include <cassert>

#include "core/hints/for_compiler.h"
#include "core/symbols/name_lookup.h"
#include "server/api/route.h"

namespace memprofd {

Call::Call(const Services& services, const Route& route, Target target, std::stop_token stop)
    : services_(services), route_(route), target_(std::move(target)), stop_(std::move(stop)) {
  argument_ = std::string_view(target_.path()).substr(std::min(route.pattern.find('{'), target_.path().size()));
  if (route.ignores_parameters) return;
  target_.RequireOnly(route.parameters);
  thresholds_ = ParseThresholds(target_, services.settings.thresholds());
  if (route.Find("hide") != nullptr) filter_ = ParseFilter(target_, services.hide);
}

Call::Call(const Call& whole, std::initializer_list<std::shared_ptr<const Generation>> generations, bool wants_names)
    : services_(whole.services_),
      route_(whole.route_),
      target_(whole.target_),
      stop_(whole.stop_),
      thresholds_(whole.thresholds_),
      filter_(whole.filter_),
      is_part_(true),
      wants_names_(wants_names) {
  for (const auto& generation : generations) used_.push_back({generation->name(), generation});
}

const Generation& Call::Use(std::string_view name, std::string_view revision_parameter) {
  auto used = std::ranges::find(used_, name, &UsedProfile::asked_name);
  if (used == used_.end()) used = used_.insert(used, {std::string(name), services_.catalog.Acquire(name, stop_)});
  const Generation& generation = *used->generation;
  if (const auto pinned = target_.Text(revision_parameter); pinned && *pinned != generation.revision()) {
    Fail(ErrorCode::kProfileChanged, "profile '{}' has changed since the first page; start again without {}",
         generation.name(), revision_parameter);
  }
  return generation;
}

const Generation& Call::Open() { return Use(target_.Text("profile").value_or(""), "revision"); }

const Generation& Call::OpenBase(std::string_view name) {
  Open();
  return Use(name, "base_revision");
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

void Call::Reserve(std::uint64_t bytes) {
  assert(!reservation_);
  reservation_ = services_.catalog.budget().Reserve(bytes, stop_);
}

MemoryBudget::Reservation Call::TakeReservation(std::uint64_t bytes) {
  MemoryBudget::Reservation taken = std::exchange(reservation_, std::nullopt).value_or(MemoryBudget::Reservation());
  taken.Resize(bytes);
  return taken;
}

Question Call::Ask(const Generation& generation, Scratch scratch) {
  if (filter_.data_type.is_set()) RequireNames(generation, "data_type");
  if (filter_.type) RequireClasses(generation, "type");
  if (filter_.size.is_set()) RequireFields(generation, {Field::kAllocCount, Field::kTotalSize}, "a bound on the size");
  if (filter_.lifetime_s.is_set())
    RequireFields(generation, {Field::kAllocCount, Field::kTotalLifetime}, "a bound on the lifetime");
  if (filter_.density.is_set())
    RequireFields(generation, {Field::kAllocCount, Field::kTotalLifetimeAccessDensity}, "a bound on the density");
  if (!reservation_) {
    std::uint64_t bytes = 0;
    for (const UsedProfile& used : used_) {
      const Generation& open = *used.generation;
      NamesOf(open);
      bytes += IndexBuildBytes(open.profile()) + scratch(open.profile()) + PageBytesFor(open.stamp().size);
    }
    Reserve(bytes);
    has_asked_ = true;
    if (services_.hooks.on_warning && !is_part_) Warn(Warnings());
  }
  return {generation.profile(), NamesOf(generation), thresholds_, filter_, stop_};
}

Question Call::AskRanked(const Generation& generation, const Ranking& ranking) {
  RequireMetric(generation, ranking.metric);
  if (IsByName(ranking.by)) RequireNames(generation, fmt::format("by={}", NameOf(ranking.by)));
  return Ask(generation);
}

Question Call::AskInSeries(const Generation& generation) {
  if (filter_.SelectsByName()) RequireNames(generation, "a name in focus, ignore or data_type");
  if (wants_names_ && NamesOf(generation) == nullptr && generation.symbols_error()) RequireNames(generation, "a place");
  Question question = Ask(generation);
  if (IsForCompiler(generation.profile().Contexts(stop_))) {
    Fail(ErrorCode::kUnsupported, "profile '{}' is for the compiler, and its counters are made up", generation.name());
  }
  return question;
}

Envelope Call::EnvelopeOf(const Generation& generation, PageRange range) const {
  const Names* names = NamesOf(generation);
  return {generation.name(),
          generation.profile().schema(),
          generation.profile().metrics(),
          names != nullptr ? &names->symbols() : nullptr,
          range,
          [this](std::uint64_t offset) { return LinkToPage(offset); },
          Warnings(),
          names != nullptr ? &names->types() : nullptr};
}

std::vector<std::string> Call::Warnings() const {
  std::vector<std::string> warnings;
  const auto has_names = [this](const UsedProfile& used) { return NamesOf(*used.generation) != nullptr; };
  for (const auto& [parameter, is_about_names] :
       {std::pair("focus", std::ranges::any_of(filter_.focus, &FunctionPattern::IsAboutNames)),
        std::pair("ignore", filter_.ignore.IsAboutNames()),
        std::pair("hide", std::ranges::any_of(filter_.hide, &FunctionPattern::IsAboutNames))}) {
    if (!is_about_names || std::ranges::any_of(used_, has_names)) continue;
    warnings.push_back(fmt::format(
        "{} cannot match a name or a file, because profile '{}' has only GUIDs; give memprofd the profiled program "
        "with --binary, or --symbols",
        parameter, used_.front().generation->name()));
  }
  for (const UsedProfile& used : used_) {
    for (const std::string& gap : used.generation->profile().recording().Gaps()) {
      warnings.push_back(fmt::format("profile '{}' is incomplete: {}", used.generation->name(), gap));
    }
  }
  const auto is_recorded = [](const UsedProfile& used) { return used.generation->profile().metrics().is_recorded(); };
  if (const auto other = std::ranges::find_if_not(used_, is_recorded);
      other != used_.end() && std::ranges::any_of(used_, is_recorded)) {
    warnings.push_back(fmt::format("profile '{}': {}", other->generation->name(), kMissesLibraryBytes));
  }
  const bool has_llvm_thresholds = thresholds_.cold_density == Thresholds().cold_density &&
                                   thresholds_.cold_lifetime_s == Thresholds().cold_lifetime_s;
  if (!has_asked_ || (route_.suits_made_up_counters && has_llvm_thresholds)) return warnings;
  for (const UsedProfile& used : used_) {
    if (!IsForCompiler(used.generation->profile().Contexts(stop_))) continue;
    warnings.push_back(
        fmt::format("profile '{}' is for the compiler: its classes and hints hold under LLVM's thresholds, but its "
                    "counters are made up, so ask other questions of the recording",
                    used.generation->name()));
  }
  return warnings;
}

void Call::Warn(const std::vector<std::string>& warnings) const {
  if (services_.hooks.on_warning) std::ranges::for_each(warnings, services_.hooks.on_warning);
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

Guid Call::RequireFunction(const Generation& generation, const FunctionRef& function) const {
  const Profile& profile = generation.profile();
  const auto is_known = [&](Guid guid) {
    return profile.Functions(stop_).Find(guid) || profile.reader().FindRecord(guid);
  };
  const Guid guid = Resolve(generation, function, is_known(function.guid));
  if (!is_known(guid)) {
    Fail(ErrorCode::kNotFound, "no frame of profile '{}' is in function {}; /top?scope=total lists those that are",
         generation.name(), Hex(guid));
  }
  return guid;
}

std::uint64_t PageBytesFor(std::uint64_t stored_bytes) {
  // A site takes some 30 bytes in a file, and its stack, with names, a thousand times that. A buffer doubles to grow.
  constexpr std::uint64_t kExpansion = 1024;
  return std::min<std::uint64_t>(stored_bytes * kExpansion, 2 * kMaxPageBytes);
}

void RequireFields(const Generation& generation, std::initializer_list<Field> fields, std::string_view needed_for) {
  for (const Field field : fields) {
    if (generation.profile().schema().Has(field)) continue;
    Fail(ErrorCode::kBadRequest,
         "{} needs the field {}, which profile '{}' lacks; /summary lists those that it has, and 'memprofd record' "
         "keeps all",
         needed_for, TraitsOf(field).name, generation.name());
  }
}

void RequireClasses(const Generation& generation, std::string_view needed_for) {
  RequireFields(generation, {Field::kAllocCount, Field::kTotalLifetime, Field::kTotalLifetimeAccessDensity},
                needed_for);
}

void RequireMetric(const Generation& generation, Metric metric) {
  generation.profile().metrics().Require(metric, generation.name());
}

}  // namespace memprofd

#include "server/catalog/name_loader.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>

#include "config/values.h"
#include "core/binary/binary_choice.h"
#include "core/file/mapped_file.h"
#include "core/file/read_intact.h"
#include "core/source/source_map.h"
#include "proto-json/answers/symbols_file.h"

namespace memprofd {
namespace {

// Real symbols files shrink to about a tenth.
constexpr std::uint64_t kMaxSymbolsGzipRatio = 200;
constexpr std::uint64_t kAlwaysUnpackedBytes = 16 << 20;

bool LacksPlaces(const SymbolTable& symbols, std::span<const Guid> wanted) {
  return std::ranges::any_of(wanted, [&](Guid guid) {
    const FunctionSymbol* const function = symbols.Find(guid);
    return function == nullptr || function->definitions.empty();
  });
}

// The user did not name the sidecar, so a bad one gets a warning and the binaries' names stay.
SymbolTable WithSidecar(SymbolTable symbols, const Source& source, std::span<const Guid> wanted) {
  const std::string path = source.SidecarPath();
  try {
    std::size_t added = 0;
    symbols = Supplement(symbols, ReadSymbolsFile(path, MappingOptions().timeout), wanted, added);
    if (added > 0) spdlog::info("{}: {} functions that the binaries lack come from {}", source.name, added, path);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnavailable) throw;
    spdlog::warn("{}: {}", source.name, error.what());
  }
  return symbols;
}

}  // namespace

SymbolTable ReadSymbolsFile(const std::string& path, std::chrono::milliseconds timeout) {
  return WithSubject(path, [&] {
    const std::uint64_t size = FileStamp::Of(path).value_or(FileStamp()).size;
    const std::uint64_t limit =
        std::clamp<std::uint64_t>(size * kMaxSymbolsGzipRatio, kAlwaysUnpackedBytes, kMaxSymbolsFileBytes);
    const MappedFile file(path, {.max_unpacked_bytes = limit, .timeout = timeout});
    return ReadIntact(file, [&] { return ParseSymbolsFile(file.bytes()); });
  });
}

NameLoader::NameLoader(const Settings& settings, MemoryBudget* budget)
    : settings_(settings),
      options_{settings.debug_dirs, budget},
      has_several_profiles_(settings.profiles.size() > 1 ||
                            std::ranges::any_of(ParseLocations(settings), &Location::is_directory)) {}

bool NameLoader::IsShared(const std::string& binary) const {
  int named = 0;
  for (const std::string& argument : settings_.binaries) {
    const auto [name, path] = config::SplitAssignment(argument);
    if (path == binary) named += name.empty() ? 2 : 1;
  }
  return has_several_profiles_ && named != 1;
}

NameLoader::Loaded NameLoader::Load(const Source& source, const Profile& profile, Inputs inputs,
                                    const Progress& progress) {
  Loaded loaded;
  const std::vector<Guid> wanted = inputs.binaries.empty() ? std::vector<Guid>() : profile.MentionedGuids();
  std::vector<SymbolTable> tables;
  for (const std::string& path : inputs.binaries) {
    if (!IsShared(path)) {
      tables.push_back(BinarySymbols(path, wanted, options_, progress).Select(wanted));
      continue;
    }
    const FileStamp stamp = FileStamp::Of(path).value_or(FileStamp());
    loaded.shared.push_back(shared_.Get(
        fmt::format("{} {} {} {} {}", epoch_.load(), stamp.inode, stamp.size, stamp.changed_ns, path),
        [&] { return BinarySymbols(path, std::nullopt, options_, progress); }, progress.stop));
    tables.push_back(loaded.shared.back()->Select(wanted));
  }

  const std::span<const Frame> frames = profile.Frames(progress.stop).frames();
  std::optional<std::vector<Edge>> known_edges;
  const auto edges = [&]() -> std::span<const Edge> {
    if (!known_edges) known_edges = EdgesOf(profile, progress.stop);
    return *known_edges;
  };
  const std::vector<bool> is_chosen =
      inputs.are_binaries_certain ? std::vector(tables.size(), true) : ChooseBinaries(tables, frames, edges);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (is_chosen[i]) {
      inputs.stored.push_back(std::move(tables[i]));
      continue;
    }
    inputs.unused_binaries.push_back(inputs.binaries[i]);
    spdlog::warn("{}: {} was not used, because {}", source.name, inputs.binaries[i],
                 tables[i].functions().empty() ? "it has none of the profile's functions" : "another fits better");
  }

  SymbolTable symbols = Combine(std::move(inputs.stored));
  // The file's names would hide that the binary is the wrong one.
  if (source.symbols_files.empty() && LacksPlaces(symbols, wanted) && FileStamp::Of(source.SidecarPath()) &&
      AssessFit(symbols, frames, edges()).verdict != Verdict::kMismatch) {
    symbols = WithSidecar(std::move(symbols), source, wanted);
  }
  symbols = MapSources(std::move(symbols), settings_.source_maps);
  const bool has_calls = std::ranges::any_of(symbols.functions(), [](const auto& one) { return !one.calls.empty(); });
  Fit fit = AssessFit(symbols, frames, has_calls ? edges() : std::span<const Edge>());
  fit.unused_binaries = std::move(inputs.unused_binaries);
  for (const std::string& note : symbols.notes()) spdlog::warn("{}: {}", source.name, note);
  spdlog::log(fit.verdict == Verdict::kOk ? spdlog::level::info : spdlog::level::warn, "{}: {}", source.name,
              Describe(fit, symbols));
  loaded.names = std::make_unique<const Names>(profile, std::move(symbols), settings_.system_prefixes, std::move(fit));
  return loaded;
}

}  // namespace memprofd

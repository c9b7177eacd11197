#include "server/catalog/generation.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>

#include "core/file/read_intact.h"
#include "core/format/file_kind.h"
#include "core/symbols/binary.h"
#include "core/symbols/source_map.h"
#include "proto-json/answers/symbols_file.h"

namespace memprofd {
namespace {

std::atomic<std::uint64_t> last_generation_id = 0;

}  // namespace

Generation::Generation(Source source, const Settings& settings, Progress progress, std::chrono::milliseconds patience,
                       const std::stop_token& stop)
    : id_(++last_generation_id),
      source_(std::move(source)),
      settings_(settings),
      progress_(std::move(progress)),
      stamps_(source_.TakeStamps()) {
  try {
    OpenProfileFile(patience, stop);
  } catch (const Error& error) {
    throw error.About(source_.path);
  }
  for (std::string& path : source_.Paths()) versions_.emplace_back(std::move(path), stamps_[versions_.size()]);
  try {
    OpenSymbolFiles(patience);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnavailable) throw;
    early_symbols_error_ = error;
  }
}

void Generation::OpenProfileFile(std::chrono::milliseconds patience, const std::stop_token& stop) {
  file_ = std::make_unique<const MappedFile>(source_.path,
                                             MappingOptions{.private_copy = settings_.private_copy,
                                                            .max_unpacked_bytes = settings_.max_unpacked_bytes,
                                                            .patience = patience,
                                                            .check_start = RequireProfileStart,
                                                            .stop = stop});
  stamps_.front() = file_->stamp();
  const Thresholds standing{settings_.cold_density, settings_.cold_lifetime_s, settings_.hot_density};
  if (Identify(file_->bytes()) != FileKind::kRaw) {
    ReadIntact(*file_, [&] { profile_.emplace(file_->bytes(), standing); });
    return;
  }
  ConvertedRaw converted = ReadIntact(*file_, [&] {
    return ConvertRaw(file_->bytes(), source_.binaries, {settings_.debug_dirs}, {progress_.report, stop});
  });
  for (const std::string& warning : converted.warnings) spdlog::warn("{}: {}", name(), warning);
  file_.reset();
  raw_ = converted.summary;
  converted_ = std::move(converted.indexed);
  profile_.emplace(converted_, standing);
}

void Generation::OpenSymbolFiles(std::chrono::milliseconds patience) {
  if (!has_symbol_files()) return;
  for (const std::string& binary : source_.binaries) CheckBinary(binary);
  for (const std::string& path : source_.uses_sidecar() ? std::vector{source_.SidecarPath()} : source_.symbols_files) {
    try {
      const MappedFile file(path, {.max_unpacked_bytes = kMaxSymbolsFileBytes, .patience = patience});
      stored_symbols_.push_back(ReadIntact(file, [&] { return ParseSymbolsFile(file.bytes()); }));
    } catch (const Error& error) {
      throw error.About(path);
    }
  }
}

Generation::LoadedNames Generation::LoadNames() const {
  try {
    if (early_symbols_error_) throw Error(*early_symbols_error_);
    if (!source_.binaries.empty()) {
      stored_symbols_.push_back(
          ReadSymbols(source_.binaries, profile_->MentionedGuids(), {settings_.debug_dirs}, progress_));
    }
    SymbolTable symbols = MapSources(Combine(std::move(stored_symbols_)), settings_.source_maps);
    auto names = std::make_unique<const Names>(*profile_, std::move(symbols), settings_.system_prefixes);
    for (const std::string& note : names->symbols().notes()) spdlog::warn("{}: {}", name(), note);
    spdlog::log(names->fit().verdict == Verdict::kOk ? spdlog::level::info : spdlog::level::warn, "{}: {}", name(),
                Describe(names->fit(), names->symbols()));
    const std::uint64_t bytes = names->memory_bytes();
    return {std::move(names), std::nullopt, bytes};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return {nullptr, error};
  }
}

const Names* Generation::AwaitNames(const std::stop_token& stop) const {
  return has_symbol_files() ? names_.Get([&] { return LoadNames(); }, stop).names.get() : nullptr;
}

std::optional<Error> Generation::symbols_error() const {
  return names_.Peek() != nullptr ? names_.Peek()->error : early_symbols_error_;
}

std::string Generation::revision() const {
  return fmt::format("{:x}-{:x}", stamp().size, static_cast<std::uint64_t>(stamp().modified_ns));
}

void Generation::RequireIntact() const {
  if (!IsIntact()) Fail(ErrorCode::kUnavailable, "the file of profile '{}' was rewritten meanwhile; try again", name());
}

bool Generation::IsMadeFrom(const Source::Stamps& stamps) const {
  return std::ranges::equal(versions_, stamps, &FileVersion::Matches);
}

void Generation::WatchFiles() const {
  if (file_ != nullptr) file_->version().Watch();
  for (const FileVersion& version : versions_) version.Watch();
}

std::uint64_t Generation::memory_bytes() const {
  const std::uint64_t copy_bytes = file_ != nullptr && file_->is_private() ? file_->bytes().size() : converted_.size();
  return copy_bytes + profile_->memory_bytes() + (names_.Peek() != nullptr ? names_.Peek()->memory_bytes : 0);
}

std::unique_ptr<const Generation> OpenProfile(const Settings& settings, const Progress& progress) {
  const std::vector<Location> locations = ParseLocations(settings);
  if (locations.size() != 1 || locations[0].is_directory) {
    Fail(ErrorCode::kBadRequest, "this command takes exactly one profile file");
  }
  return std::make_unique<const Generation>(MakeSource(locations[0].name, locations[0].path, settings), settings,
                                            progress, MappingOptions().patience, progress.stop);
}

}  // namespace memprofd

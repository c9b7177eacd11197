#include "server/catalog/generation.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <new>

#include "core/file/read_intact.h"
#include "core/format/file_kind.h"
#include "core/hints/for_compiler.h"
#include "core/query/scratch.h"

namespace memprofd {
namespace {

std::atomic<std::uint64_t> last_generation_id = 0;

}  // namespace

Generation::Generation(Source source, const Settings& settings, std::shared_ptr<NameLoader> loader, Progress progress,
                       std::chrono::milliseconds timeout, const std::stop_token& stop)
    : id_(++last_generation_id),
      source_(std::move(source)),
      settings_(settings),
      loader_(std::move(loader)),
      progress_(std::move(progress)),
      names_epoch_(loader_->epoch()),
      stamps_(source_.TakeStamps()),
      has_sidecar_(source_.uses_sidecar() && stamps_.at(source_.SidecarPath())),
      name_inputs_{.binaries = source_.binaries} {
  WithSubject(source_.path, [&] { OpenProfileFile(timeout, stop); });
  versions_ = VersionsOf(stamps_);
  try {
    OpenSymbolFiles(timeout);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnavailable) throw;
    early_symbols_error_ = error;
  }
}

void Generation::OpenProfileFile(std::chrono::milliseconds timeout, const std::stop_token& stop) {
  file_ = std::make_unique<const MappedFile>(source_.path,
                                             MappingOptions{.private_copy = settings_.private_copy,
                                                            .max_unpacked_bytes = settings_.max_unpacked_bytes,
                                                            .timeout = timeout,
                                                            .check_start = RequireProfileStart,
                                                            .stop = stop});
  stamps_[source_.path] = file_->stamp();
  const Thresholds standing = settings_.thresholds();
  if (Identify(file_->bytes()) != FileKind::kRaw) {
    ReadIntact(*file_, [&] { profile_.emplace(file_->bytes(), standing); });
    return;
  }
  ConvertedRaw converted = ReadIntact(*file_, [&] {
    return ConvertRaw(file_->bytes(), source_.binaries, loader_->options(), {progress_.report, stop});
  });
  for (const std::string& warning : converted.warnings) spdlog::warn("{}: {}", name(), warning);
  file_.reset();
  raw_ = std::move(converted.summary);
  name_inputs_ = {std::move(converted.binaries), std::move(converted.unused_binaries), /*are_binaries_certain=*/true};
  converted_ = std::move(converted.indexed);
  profile_.emplace(converted_, standing);
}

void Generation::OpenSymbolFiles(std::chrono::milliseconds timeout) {
  for (const std::string& binary : source_.binaries) CheckBinary(binary);
  for (const std::string& path : has_sidecar_ && !raw_ ? std::vector{source_.SidecarPath()} : source_.symbols_files) {
    name_inputs_.stored.push_back(ReadSymbolsFile(path, timeout));
  }
}

Generation::LoadedNames Generation::LoadNames() const {
  try {
    if (early_symbols_error_) throw Error(*early_symbols_error_);
    NameLoader::Loaded loaded = loader_->Load(source_, *profile_, std::move(name_inputs_), progress_);
    const std::uint64_t bytes = loaded.names->memory_bytes();
    return {std::move(loaded.names), std::nullopt, bytes, std::move(loaded.shared)};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return {nullptr, error};
  } catch (const std::bad_alloc&) {
    // The inputs are spent, so only a new generation can try again.
    return {nullptr, Error::System("load", "the names", ENOMEM)};
  }
}

const Names* Generation::AwaitNames(const std::stop_token& stop) const {
  return has_symbol_files() ? names_.Get([&] { return LoadNames(); }, stop).names.get() : nullptr;
}

std::optional<Error> Generation::symbols_error() const {
  return names_.Peek() != nullptr ? names_.Peek()->error : early_symbols_error_;
}

const BuildOutcome& Generation::AwaitBuildOutcome(const std::stop_token& stop) const {
  const auto read = [&] {
    BuildOutcome build;
    if (!source_.optimized.empty()) build.followed.emplace(*profile_, source_.optimized, loader_->options(), stop);
    if (source_.compiler_reports.empty()) return build;
    const MemoryBudget::Reservation reservation = loader_->options().Reserve(HintScratchBytes(*profile_), stop);
    build.reported.emplace(*profile_, source_.compiler_reports, stop);
    return build;
  };
  if (!source_.optimized.empty() || !source_.compiler_reports.empty()) profile_->Tree(stop);
  try {
    return build_outcome_.Get(read, stop);
  } catch (const Error& error) {
    // With its tree built, the profile is not what is damaged.
    const bool is_bad_file = error.code() == ErrorCode::kCorrupt || error.code() == ErrorCode::kUnsupported;
    throw is_bad_file ? Error(ErrorCode::kWrongBuild, error.what()) : error;
  }
}

std::shared_ptr<const KnownTotals> Generation::known_totals() const {
  const Totals* totals = profile_->standing_totals();
  const ContextTable* contexts = profile_->built_contexts();
  if (totals == nullptr || contexts == nullptr || IsForCompiler(*contexts) || !IsIntact()) return nullptr;
  return std::make_shared<const KnownTotals>(KnownTotals{stamp(), profile_->metrics(), *totals});
}

std::string Generation::revision() const {
  return fmt::format("{:x}-{:x}", stamp().size, static_cast<std::uint64_t>(stamp().modified_ns));
}

void Generation::RequireIntact() const {
  if (!IsIntact()) Fail(ErrorCode::kUnavailable, "the file of profile '{}' was rewritten meanwhile; try again", name());
}

bool Generation::HasSameProfile(const Source::Stamps& stamps) const {
  return std::ranges::find(versions_, source_.path, &FileVersion::path)->Matches(stamps.at(source_.path));
}

void Generation::WatchFiles() const {
  if (file_ != nullptr) file_->version().Watch();
  for (const FileVersion& version : versions_) version.Watch();
}

std::uint64_t Generation::memory_bytes() const {
  const std::uint64_t copy_bytes = file_ != nullptr && file_->is_private() ? file_->bytes().size() : converted_.size();
  return copy_bytes + profile_->memory_bytes() + (names_.Peek() != nullptr ? names_.Peek()->memory_bytes : 0) +
         (build_outcome_.Peek() != nullptr ? build_outcome_.Peek()->memory_bytes() : 0);
}

std::unique_ptr<const Generation> OpenProfile(const Settings& settings, const Progress& progress) {
  const std::vector<Location> locations = ParseLocations(settings);
  if (locations.size() != 1 || locations[0].is_directory) {
    Fail(ErrorCode::kBadRequest, "this command takes exactly one profile file");
  }
  return std::make_unique<const Generation>(MakeSource(locations[0].name, locations[0].path, settings), settings,
                                            std::make_shared<NameLoader>(settings, nullptr), progress,
                                            MappingOptions().timeout, progress.stop);
}

}  // namespace memprofd

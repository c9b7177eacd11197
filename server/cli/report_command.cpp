#include "server/cli/commands.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/file/atomic_file.h"
#include "proto-json/answers/units.h"
#include "server/cli/logging.h"
#include "server/cli/report_data.h"
#include "server/cli/report_page.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxReportBytes = 5'000'000;

// Long names can take it past the limit, and it then holds less.
std::string FittingReport(const ReportOptions& options, Settings settings) {
  const Sides sides = ServeSides(options.comparison.base, settings);
  const bool has_source = !settings.source_roots.empty();
  LocalApi api(std::move(settings));
  std::string page;
  bool misses_all_code = false;
  const auto take = [&](const nlohmann::json& data) {
    const auto has_code = [](const nlohmann::json& source) { return !source["code"].is_null(); };
    misses_all_code = !data["sources"].empty() && std::ranges::none_of(data["sources"], has_code);
    page = ReportPage(api, data);
    return page.size() < kMaxReportBytes;
  };
  if (!OfferReportData(api, sides, options.comparison, has_source, take)) {
    Fail(ErrorCode::kTooLarge, "even the shortest report passes {} bytes; give fewer patterns to hide",
         kMaxReportBytes);
  }
  for (const ProfileStatus& status : api.catalog().ListInUse()) {
    if (status.generation != nullptr) RequireNotAnInput(options.output, status.generation->source().Paths());
  }
  api.WarnOfMissingNames();
  if (misses_all_code)
    spdlog::warn("no source file was found under --source-root; --source-map helps if the code has moved");
  return page;
}

}  // namespace

void RunReport(const ReportOptions& options, const Settings& settings) {
  const std::string page = FittingReport(options, settings);
  if (options.output == "-") return WriteOut(page);
  WriteFileAtomically(options.output, page);
  Announce(fmt::format("{}: {}", options.output, HumanAmount(page.size(), Unit::kBytes)));
}

}  // namespace memprofd

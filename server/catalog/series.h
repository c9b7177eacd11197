#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/catalog.h"

// Several of the served profiles, in the order of their files' times as they are now.
namespace memprofd {

struct SeriesQuery {
  static constexpr std::size_t kMaxProfiles = 10'000;
  static constexpr std::size_t kMaxPatternBytes = 1024;

  std::string pattern = "*";  // A shell pattern over names, whose `*` matches a slash too, or one name.
  bool is_by_name = false;    // Numbers in names count by their value.
  std::optional<std::size_t> last;
};

struct SeriesMember {
  std::shared_ptr<Slot> slot;
  std::optional<FileStamp> stamp;  // Nothing if the file has gone.

  const std::string& name() const { return slot->source().name; }
  std::optional<std::int64_t> modified_ns() const { return stamp ? std::optional(stamp->modified_ns) : std::nullopt; }
};

// Oldest first, without links to others among them. Throws kNotFound for none, and kBadRequest for too many.
std::vector<SeriesMember> SelectSeries(const Catalog& catalog, const SeriesQuery& query);

// The newest profile before this one: of its directory if it is from one, and of its file name if other folders have
// that. Files that cannot be opened as profiles are passed over. Throws kNotFound.
std::string PreviousProfile(const Catalog& catalog, const Source& source);

}  // namespace memprofd

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/catalog/catalog.h"

// Several of the served profiles, in the order in which they were recorded. One that does not say goes by its
// file's time.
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
  std::optional<std::int64_t> recorded_ns;

  const std::string& name() const { return slot->source().name; }
  std::optional<std::int64_t> modified_ns() const { return stamp ? std::optional(stamp->modified_ns) : std::nullopt; }
  std::optional<std::int64_t> time_ns() const { return recorded_ns ? recorded_ns : modified_ns(); }
};

// Oldest first, without links to others among them. Throws kNotFound for none, and kBadRequest for too many.
std::vector<SeriesMember> SelectSeries(const Catalog& catalog, const SeriesQuery& query);

// Whether those that go by their files' times are in the order of their names too.
bool FileTimesAgreeWithNames(std::span<const SeriesMember> members);

// The newest profile before this one: of its directory if it is from one, and of its file name if other folders have
// that. Files that cannot be opened as profiles are passed over. Throws kNotFound.
std::string PreviousProfile(const Catalog& catalog, const Source& source);

}  // namespace memprofd

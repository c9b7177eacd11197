#include "server/catalog/series.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>

#include "core/base/text.h"

namespace memprofd {
namespace {

bool IsEarlierByName(const SeriesMember& a, const SeriesMember& b) {
  return strverscmp(a.name().c_str(), b.name().c_str()) < 0;
}

bool IsEarlierByTime(const SeriesMember& a, const SeriesMember& b) {
  return a.modified_ns() != b.modified_ns() ? a.modified_ns() < b.modified_ns() : IsEarlierByName(a, b);
}

template <typename IsWanted>
std::vector<SeriesMember> MembersWhere(const Catalog& catalog, IsWanted is_wanted) {
  std::vector<SeriesMember> members;
  for (std::shared_ptr<Slot>& slot : catalog.slots()) {
    if (is_wanted(slot->source())) members.push_back({std::move(slot)});
  }
  return members;
}

void StampAndSort(std::vector<SeriesMember>& members, bool is_by_name) {
  for (SeriesMember& member : members) member.stamp = FileStamp::Of(member.slot->source().path);
  std::ranges::sort(members, is_by_name ? IsEarlierByName : IsEarlierByTime);
}

// As "latest" is of the last night's file.
bool IsLinkedTo(const SeriesMember& a, const SeriesMember& b) {
  std::error_code ignored;
  return a.stamp == b.stamp && (std::filesystem::is_symlink(a.slot->source().path, ignored) ||
                                std::filesystem::is_symlink(b.slot->source().path, ignored));
}

}  // namespace

std::vector<SeriesMember> SelectSeries(const Catalog& catalog, const SeriesQuery& query) {
  if (query.pattern.size() > SeriesQuery::kMostPatternBytes || query.pattern.find('\0') != std::string::npos) {
    Fail(ErrorCode::kBadRequest, "profiles takes a pattern of at most {} bytes, without NUL",
         SeriesQuery::kMostPatternBytes);
  }
  std::vector<SeriesMember> members = MembersWhere(catalog, [&](const Source& source) {
    return source.name == query.pattern || fnmatch(query.pattern.c_str(), source.name.c_str(), 0) == 0;
  });
  if (members.empty()) {
    Fail(ErrorCode::kNotFound, "no profile's name matches '{}'; /profiles lists the names, which have no extension",
         query.pattern);
  }
  const std::size_t count = std::min(members.size(), query.last.value_or(SIZE_MAX));
  if (count > SeriesQuery::kMostProfiles) {
    Fail(ErrorCode::kBadRequest, "'{}' matches {} profiles, and the limit is {}; narrow it, or add last=N",
         query.pattern, count, SeriesQuery::kMostProfiles);
  }
  StampAndSort(members, query.is_by_name);
  members.erase(members.begin(), members.end() - static_cast<std::ptrdiff_t>(count));
  return members;
}

std::string PreviousProfile(const Catalog& catalog, const Source& source) {
  std::vector<SeriesMember> members = MembersWhere(
      catalog, [&](const Source& other) { return source.directory.empty() || other.directory == source.directory; });
  StampAndSort(members, false);
  const auto own = std::ranges::find(members, source.name, &SeriesMember::name);
  const auto is_namesake = [&](const SeriesMember& member) {
    return FileNameOf(member.slot->source().path) == FileNameOf(source.path);
  };
  const bool has_namesakes = !source.directory.empty() && std::ranges::count_if(members, is_namesake) > 1;
  const auto before = own == members.end() ? members.begin() : own;
  for (const SeriesMember& member : std::ranges::subrange(members.begin(), before) | std::views::reverse) {
    if (!member.stamp || (has_namesakes && !is_namesake(member)) || IsLinkedTo(member, *own)) continue;
    if (LookAt(member.slot->source().path, {}) != Outlook::kNoProfile) return member.name();
  }
  Fail(ErrorCode::kNotFound, "no profile is older than '{}'; give base a name from /profiles", source.name);
}

}  // namespace memprofd

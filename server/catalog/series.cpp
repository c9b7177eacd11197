#include "server/catalog/series.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "core/base/text.h"

namespace memprofd {
namespace {

bool IsEarlierByName(const SeriesMember& a, const SeriesMember& b) {
  return strverscmp(a.name().c_str(), b.name().c_str()) < 0;
}

bool IsEarlierByTime(const SeriesMember& a, const SeriesMember& b) {
  if (a.time_ns() != b.time_ns()) return a.time_ns() < b.time_ns();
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
  for (SeriesMember& member : members) {
    member.stamp = FileStamp::Of(member.slot->source().path);
    if (member.stamp && member.stamp->is_regular) member.recorded_ns = member.slot->RecordingTime(*member.stamp);
  }
  std::ranges::sort(members, is_by_name ? IsEarlierByName : IsEarlierByTime);
}

bool IsLink(const SeriesMember& member) {
  std::error_code ignored;
  return std::filesystem::is_symlink(member.slot->source().path, ignored);
}

// Whether one is a link to the other, as "latest" may be to last night's file.
bool IsLinkedTo(const SeriesMember& a, const SeriesMember& b) { return a.stamp == b.stamp && (IsLink(a) || IsLink(b)); }

// Such a link in a directory would make one run count twice.
void DropLinksToOthers(std::vector<SeriesMember>& members) {
  std::set<std::pair<std::uint64_t, std::uint64_t>> files;
  for (const SeriesMember& member : members) {
    if (member.stamp && !IsLink(member)) files.emplace(member.stamp->device, member.stamp->inode);
  }
  std::erase_if(members, [&](const SeriesMember& member) {
    return member.stamp && !member.slot->source().directory.empty() &&
           files.contains({member.stamp->device, member.stamp->inode}) && IsLink(member);
  });
}

}  // namespace

std::vector<SeriesMember> SelectSeries(const Catalog& catalog, const SeriesQuery& query) {
  if (query.pattern.size() > SeriesQuery::kMaxPatternBytes || query.pattern.find('\0') != std::string::npos) {
    Fail(ErrorCode::kBadRequest, "profiles takes a pattern of at most {} bytes, without NUL",
         SeriesQuery::kMaxPatternBytes);
  }
  std::vector<SeriesMember> members = MembersWhere(catalog, [&](const Source& source) {
    return source.name == query.pattern || fnmatch(query.pattern.c_str(), source.name.c_str(), 0) == 0;
  });
  if (members.empty()) {
    if (catalog.size() == 0) catalog.Require("");  // It says how to get one.
    Fail(ErrorCode::kNotFound, "no profile's name matches '{}'; /profiles lists the names, which have no extension",
         query.pattern);
  }
  const std::size_t count = std::min(members.size(), query.last.value_or(SIZE_MAX));
  if (count > SeriesQuery::kMaxProfiles) {
    Fail(ErrorCode::kBadRequest,
         "'{}' matches {} profiles, and the limit is {}; narrow it, or take only the last ones (last=N)", query.pattern,
         count, SeriesQuery::kMaxProfiles);
  }
  StampAndSort(members, query.is_by_name);
  DropLinksToOthers(members);
  if (members.size() > count) members.erase(members.begin(), members.end() - static_cast<std::ptrdiff_t>(count));
  return members;
}

bool FileTimesAgreeWithNames(std::span<const SeriesMember> members) {
  const SeriesMember* previous = nullptr;
  for (const SeriesMember& member : members) {
    if (!member.stamp || member.recorded_ns) continue;
    if (previous != nullptr && IsEarlierByName(member, *previous)) return false;
    previous = &member;
  }
  return true;
}

std::string PreviousProfile(const Catalog& catalog, const Source& source) {
  std::vector<SeriesMember> members = MembersWhere(
      catalog, [&](const Source& other) { return source.directory.empty() || other.directory == source.directory; });
  StampAndSort(members, false);
  const auto own = std::ranges::find(members, source.name, &SeriesMember::name);
  const auto has_same_file_name = [&](const SeriesMember& member) {
    return FileNameOf(member.slot->source().path) == FileNameOf(source.path);
  };
  const bool is_file_name_shared = !source.directory.empty() && std::ranges::count_if(members, has_same_file_name) > 1;
  const auto before = own == members.end() ? members.begin() : own;
  for (const SeriesMember& member : std::ranges::subrange(members.begin(), before) | std::views::reverse) {
    if (!member.stamp || (is_file_name_shared && !has_same_file_name(member)) || IsLinkedTo(member, *own)) continue;
    if (MayOpen(ProbeFile(member.slot->source().path, {}), member.slot->source())) return member.name();
  }
  Fail(ErrorCode::kNotFound, "no profile is older than '{}'; give base a name from /profiles", source.name);
}

}  // namespace memprofd

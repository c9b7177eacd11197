#include "core/model/guid.h"

#include <fmt/format.h>

#include <cstring>

#include "core/base/md5.h"

namespace memprofd {
namespace {

std::string_view WithoutFinal(std::string_view marker, std::string_view name) {
  const std::size_t at = name.rfind(marker);
  const bool is_final = at != std::string_view::npos && name.rfind('.') == at + marker.size() - 1;
  return is_final ? name.substr(0, at) : name;
}

}  // namespace

Guid GuidOf(std::string_view linkage_name) {
  const std::string_view name = WithoutFinal(".part.", WithoutFinal(".llvm.", linkage_name));
  const Md5 digest = Md5Of({name});
  Guid guid{};
  std::memcpy(&guid, digest.data(), sizeof guid);
  return guid;
}

std::string Hex(std::uint64_t bits) { return fmt::format("{:#018x}", bits); }

}  // namespace memprofd

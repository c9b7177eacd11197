#pragma once

#include <md5.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace memprofd {

using Md5 = std::array<std::uint8_t, MD5_DIGEST_LENGTH>;

// Of the parts, one after the other.
inline Md5 Md5Of(std::initializer_list<std::string_view> parts) {
  MD5_CTX context;
  MD5Init(&context);
  for (const std::string_view part : parts) {
    if (!part.empty()) MD5Update(&context, reinterpret_cast<const std::uint8_t*>(part.data()), part.size());
  }
  Md5 digest{};
  MD5Final(digest.data(), &context);
  return digest;
}

}  // namespace memprofd

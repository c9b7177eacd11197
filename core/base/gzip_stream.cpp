#include "core/base/gzip_stream.h"

#include <new>
#include <utility>

namespace memprofd {

GzipStream::GzipStream(Sink sink) : sink_(std::move(sink)), block_(kSinkBytes) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  constexpr int kMemoryLevel = 8;
  if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kWithGzipHeader, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void GzipStream::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kSinkBytes);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream_.avail_in = static_cast<uInt>(piece.size());
    Deflate(Z_NO_FLUSH);
    bytes.remove_prefix(piece.size());
  }
}

void GzipStream::Deflate(int flush) {
  do {
    stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
    stream_.avail_out = static_cast<uInt>(block_.size());
    deflate(&stream_, flush);
    if (stream_.avail_out < block_.size()) sink_({block_.data(), block_.size() - stream_.avail_out});
  } while (stream_.avail_out == 0);
}

}  // namespace memprofd

#pragma once

#include <zlib.h>

#include <string_view>
#include <vector>

#include "core/base/sink.h"

namespace memprofd {

// Compresses what it is given into a sink, favouring speed.
class GzipStream {
 public:
  explicit GzipStream(Sink sink);
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { deflateEnd(&stream_); }

  void Write(std::string_view bytes);
  // Without this the output has no trailer, and no reader takes it for complete.
  void Finish() { Deflate(Z_FINISH); }

 private:
  void Deflate(int flush);

  Sink sink_;
  z_stream stream_{};
  std::vector<char> block_;
};

}  // namespace memprofd

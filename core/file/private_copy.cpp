#include "core/file/private_copy.h"

#include <fcntl.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/base/error.h"

namespace memprofd {
namespace {

constexpr std::size_t kCopyBlockBytes = 1 << 20;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

std::string TemporaryDirectory() {
  const char* directory = std::getenv("TMPDIR");
  return directory != nullptr && *directory != '\0' ? directory : "/tmp";
}

[[noreturn]] void FailPrivateFile(int error_number) {
  throw Error::System("write a private copy", fmt::format("in {} (TMPDIR names another place)", TemporaryDirectory()),
                      error_number);
}

Descriptor CreatePrivateFile() {
  std::string path = TemporaryDirectory() + "/memprofd-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) FailPrivateFile(errno);
  unlink(path.c_str());
  return file;
}

void AppendToPrivateFile(const Descriptor& file, std::string_view bytes, const std::stop_token& stop) {
  ThrowIfStopped(stop);
  if (!WriteAll(file.get(), bytes)) FailPrivateFile(errno);
}

// Gives `take` one unpacked piece after another, for as long as it returns true.
template <typename Take>
void Gunzip(std::string_view gzipped, Take take) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  std::vector<char> block(kCopyBlockBytes);
  for (std::uint64_t offset = 0;;) {
    const std::string_view input = gzipped.substr(offset, kCopyBlockBytes);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream.avail_in = static_cast<uInt>(input.size());
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = static_cast<uInt>(block.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    offset += input.size() - stream.avail_in;
    if (status != Z_OK && status != Z_STREAM_END) {
      FailCorrupt("gzip stream", offset, "{}", stream.msg != nullptr ? stream.msg : "it is cut short");
    }
    if (!take(std::string_view(block.data(), block.size() - stream.avail_out))) return;
    if (status == Z_STREAM_END) {
      if (gzipped.find_first_not_of('\0', offset) == std::string_view::npos) return;
      inflateReset(&stream);
    }
  }
}

}  // namespace

Descriptor CopyToPrivateFile(const Descriptor& source, const std::stop_token& stop) {
  Descriptor copy = CreatePrivateFile();
  std::vector<char> block(kCopyBlockBytes);
  for (off_t offset = 0;;) {
    const ssize_t length = TEMP_FAILURE_RETRY(pread(source.get(), block.data(), block.size(), offset));
    if (length < 0) throw Error::System("read", "the file", errno);
    if (length == 0) return copy;
    AppendToPrivateFile(copy, {block.data(), static_cast<std::size_t>(length)}, stop);
    offset += length;
  }
}

Descriptor UnpackToPrivateFile(std::string_view gzipped, std::uint64_t max_bytes, const std::stop_token& stop) {
  Descriptor copy = CreatePrivateFile();
  std::uint64_t unpacked = 0;
  Gunzip(gzipped, [&](std::string_view piece) {
    unpacked += piece.size();
    if (unpacked > max_bytes) {
      Fail(ErrorCode::kTooLarge, "it unpacks to more than the limit of {} bytes; unpack it with gunzip", max_bytes);
    }
    AppendToPrivateFile(copy, piece, stop);
    return true;
  });
  return copy;
}

std::string UnpackStart(std::string_view gzipped, std::size_t min_bytes) {
  std::string start;
  Gunzip(gzipped, [&](std::string_view piece) { return start.append(piece).size() < min_bytes; });
  return start;
}

}  // namespace memprofd

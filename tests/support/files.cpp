#include "tests/support/files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/base/error.h"

namespace memprofd {

std::string ReadFile(const std::filesystem::path& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) throw Error::System("read", path.string(), errno);
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return bytes.str();
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream out(path, std::ios::binary);
  if (!(out << bytes << std::flush)) throw Error::System("write", path.string(), errno);
}

std::string ReadFixture(std::string_view name) {
  return ReadFile(fmt::format("tests/fixtures/indexed/{}.memprofdata", name));
}

ScratchDirectory::ScratchDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "memprofd-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error::System("create", pattern, errno);
  path_ = pattern;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace memprofd

#include <gmock/gmock.h>

#include "core/format/layout.h"
#include "tests/support/every_query.h"
#include "tests/support/files.h"
#include "tests/support/recording_bytes.h"

namespace memprofd {
namespace {

// A crash, a sanitizer report or a broken promise fails these. The copies have no spare bytes, so that ASan sees
// every read past the end.
class DamageSweep : public testing::TestWithParam<const char*> {
 protected:
  const std::string file_ = ReadFile(std::string("tests/fixtures/") + GetParam() + ".memprofdata");
};

TEST_P(DamageSweep, EveryCutIsNoticed) {
  ASSERT_TRUE(RunEveryQuery(file_));
  // Only the last word, which nothing reads, may be missing.
  for (std::size_t length = 0; length + sizeof(std::uint64_t) < file_.size(); ++length) {
    const std::vector<char> cut(file_.data(), file_.data() + length);
    EXPECT_FALSE(RunEveryQuery({cut.data(), cut.size()})) << "cut at " << length;
  }
}

TEST_P(DamageSweep, EveryChangedByteEndsInAnswersOrErrors) {
  // What lies between the container's header and the MemProf section is PGO's.
  const std::uint64_t header_end = ContainerHeaderBytes(ReadLayout(file_).container_version);
  const auto section = LoadUnaligned<std::uint64_t>(file_.data() + 40);
  std::size_t noticed = 0;
  for (std::size_t at = 0; at < file_.size(); at = at + 1 == header_end ? section : at + 1) {
    std::vector<char> changed(file_.begin(), file_.end());
    changed[at] = static_cast<char>(changed[at] ^ std::array{0x01, 0xff, 0x80}[at % 3]);
    SCOPED_TRACE(at);
    EXPECT_NO_THROW(noticed += RunEveryQuery({changed.data(), changed.size()}) ? 0 : 1);
  }
  EXPECT_GT(noticed, (file_.size() - section) / 4);
}

TEST(RecordingSectionSweep, EveryCutAndEveryChangedByteIsNoticed) {
  const std::string file = ReadFile("tests/fixtures/recorded/section-1.memprofdata");
  ASSERT_TRUE(RunEveryQuery(file));
  for (std::size_t at = file.find(kRecordingMagic); at < file.size(); ++at) {
    SCOPED_TRACE(at);
    const std::vector<char> cut(file.data(), file.data() + at + 1);
    EXPECT_EQ(RecordingSection({cut.data(), cut.size()}).problem().has_value(), at + 1 < file.size());
    std::vector<char> changed(file.begin(), file.end());
    changed[at] = static_cast<char>(changed[at] ^ std::array{0x01, 0xff, 0x80}[at % 3]);
    EXPECT_TRUE(RecordingSection({changed.data(), changed.size()}).problem());
    RepairRecordingChecksum(changed);
    if (at % 23 == 0) {
      EXPECT_NO_THROW(RunEveryQuery({changed.data(), changed.size()}));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EachEncoding, DamageSweep,
                         testing::Values("merged/0.1.0-v1", "indexed/yaml-empty-stack-v2", "indexed/yaml-stacks-v3",
                                         "indexed/yaml-data-access-v4"));

}  // namespace
}  // namespace memprofd

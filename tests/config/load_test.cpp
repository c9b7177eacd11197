#include "config/load.h"

#include "config/small_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Load : public testing::Test {
 protected:
  Settings From(std::string_view toml, Sources sources = {}) {
    sources.config_file = scratch_ / "my.toml";
    WriteFile(sources.config_file, toml);
    return LoadSettings(sources);
  }

  std::string TokenOf(std::string_view bytes) {
    WriteFile(scratch_ / "token", bytes);
    return ReadToken(scratch_ / "token");
  }

  ScratchDirectory scratch_;
};

TEST_F(Load, FlagsWinOverVariablesOverTheFile) {
  const Settings settings =
      From("port = 1\nthreads = 1\nmax_queued = 1\n",
           {.flags = {{"port", {"3"}}}, .environment = {{"MEMPROFD_PORT", "2"}, {"MEMPROFD_THREADS", "2"}}});
  EXPECT_EQ(settings.port, 3);
  EXPECT_EQ(settings.threads, 2U);
  EXPECT_EQ(settings.max_queued, 1U);
}

TEST_F(Load, AListComesWholeFromOneSource) {
  const Settings settings =
      From("allow_host = ['file']\nsystem_prefix = []\n", {.environment = {{"MEMPROFD_ALLOW_HOST", "a, b"}}});
  EXPECT_THAT(settings.allowed_hosts, ElementsAre("a", "b"));
  EXPECT_THAT(settings.system_prefixes, IsEmpty());
}

TEST_F(Load, TakesAFileSavedOnWindows) {
  const Settings settings =
      From("\xef\xbb\xbf# note\r\ncache-size = '256 MiB'\r\ncold_density = 0.25\r\nprivate_copy = true\r\n");
  EXPECT_EQ(settings.cache_bytes, 256U << 20);
  EXPECT_EQ(settings.cold_density, 0.25);
  EXPECT_TRUE(settings.private_copy);
}

TEST_F(Load, PathsInTheFileStartAtItsDirectory) {
  WriteFile(scratch_ / "f=g", "");
  const Settings settings = From("profiles = ['a', 'n=b/c', '/d', 'f=g']\ntoken_file = 't'\nsource_map = 'x=y'\n");
  EXPECT_THAT(settings.profiles, ElementsAre(scratch_ / "a", "n=" + scratch_ / "b/c", "/d", scratch_ / "f=g"));
  EXPECT_EQ(settings.token_file, scratch_ / "t");
  EXPECT_THAT(settings.source_maps, ElementsAre("x=y"));
}

TEST_F(Load, MistakesInTheFileNameTheirLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\ncahce_size = 1", "my.toml:2: unknown key 'cahce_size'; the nearest is 'cache_size'"},
      {"cache = 1", "the nearest is 'cache_size'"},
      {"\n\nport = 70000", "my.toml:3: port: '70000' is not a whole number from 0 to 65535"},
      {"port = [1, 2]", "my.toml:1: port: this takes one value, not a list"},
      {"\ncache_size = 256MB", "my.toml:2: not valid TOML"},
      {"[server]\nport = 1", "my.toml:1: there are no sections"},
      {"allow_origin = 'grafana.example'", "is not one origin"},
      {"allow_host = 'http://a'", "is not one host name"},
      {"token_file = ''", "the value is empty"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { From(mistake.first); }, FailsWith(ErrorCode::kBadRequest, mistake.second));
  }
}

TEST_F(Load, NestingOfAnyKindIsRefused) {
  const auto times = [](std::string_view part, int count) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
  };
  for (const char* part : {"a.", "1 .\t", R"("=\"#".)", "''."}) {
    const std::string key = times(part, 100'000) + "z";
    for (const std::string& line : {key + " = 1", "[" + key + "]", "[[" + key + "]]", "port = {" + key + " = 1}"}) {
      EXPECT_THAT([&] { From("\n" + line); }, FailsWith(ErrorCode::kBadRequest, "my.toml:2: a key has more than 32"));
    }
  }
  EXPECT_THAT([&] { From("port = " + times("[", 100'000)); }, FailsWith(ErrorCode::kBadRequest, "not valid TOML"));
  const std::string deepest = times(times("a.", 31) + "a = {", 250) + times("}", 250);
  EXPECT_THAT([&] { From(deepest); }, FailsWith(ErrorCode::kBadRequest, "no sections"));
  EXPECT_EQ(From("profiles = [" + times("'../a.b.gz',", 5000) + "] # " + times(". ", 99)).profiles.size(), 5000U);
}

TEST_F(Load, MistakesElsewhereNameTheFlagOrVariable) {
  EXPECT_THAT([] { LoadSettings({.flags = {{"log_level", {"loud"}}}}); },
              FailsWith(ErrorCode::kBadRequest, "--log-level: 'loud' is not one of debug, info"));
  EXPECT_THAT([] { LoadSettings({.environment = {{"MEMPROFD_CACHE_SIZE", "big"}}}); },
              FailsWith(ErrorCode::kBadRequest, "MEMPROFD_CACHE_SIZE: 'big'"));
}

TEST_F(Load, AFileThatCannotBeReadIsNotAUsageError) {
  EXPECT_THAT([&] { LoadSettings({.environment = {{"MEMPROFD_CONFIG", scratch_ / "gone"}}}); },
              FailsWith(ErrorCode::kSystem, "No such file"));
  EXPECT_THAT([&] { LoadSettings({.config_file = scratch_.path()}); }, FailsWith(ErrorCode::kSystem, "directory"));
  EXPECT_THAT([&] { From(std::string_view("\xff\xfep\0o\0", 6)); }, FailsWith(ErrorCode::kUnsupported, "UTF-16"));
}

TEST_F(Load, TheFallbackServesOnlyWhenNoProfileIsNamed) {
  const Sources sources{.environment = {{"MEMPROFD_FALLBACK_PROFILE", "/example"}}};
  EXPECT_THAT(From("", sources).profiles, ElementsAre("/example"));
  EXPECT_THAT(From("profiles = '/mine'", sources).profiles, ElementsAre("/mine"));
}

TEST_F(Load, VariablesOfKubernetesPassAndTyposDoNot) {
  const Sources sources{.environment = {{"MEMPROFD_PORT", "tcp://10.0.0.1:80"},
                                        {"MEMPROFD_SERVICE_PORT", "80"},
                                        {"MEMPROFD_TOKENFILE", "t"}}};
  EXPECT_EQ(LoadSettings(sources).port, 8080);
  EXPECT_THAT(MisspeltVariables(sources), ElementsAre(HasSubstr("did you mean MEMPROFD_TOKEN_FILE?")));
}

TEST_F(Load, ATokenIsOneLine) {
  EXPECT_EQ(TokenOf("\xef\xbb\xbfs3cret\r\n"), "s3cret");
  for (const char* bytes : {"", " \n", "one\ntwo\n"}) {
    EXPECT_THAT([&] { TokenOf(bytes); }, FailsWith(ErrorCode::kUnsupported, "one line"));
  }
}

}  // namespace
}  // namespace memprofd::config

#include "server/cli/command_word.h"

#include <algorithm>
#include <filesystem>

#include "config/setting_table.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/file/descriptor.h"
#include "core/format/file_kind.h"

namespace memprofd {
namespace {

bool TakesValue(const std::string& argument) {
  return argument == "--config" || std::ranges::any_of(config::AllSettings(), [&](const config::Setting& setting) {
           return setting.shape != config::Shape::kSwitch && setting.flag() == argument;
         });
}

void RefuseMisspeltCommand(const std::string& word, const std::map<std::string, bool>& commands) {
  std::error_code ignored;
  if (word.find_first_of("./=-") != std::string::npos || std::filesystem::exists(word, ignored)) return;
  for (const auto& [name, takes_program] : commands) {
    if (EditDistance(word, name) <= name.size() / 3) {
      Fail(ErrorCode::kBadRequest, "'{}' is neither a command nor a file; did you mean '{}'?", word, name);
    }
  }
}

}  // namespace

void PutCommandFirst(std::vector<std::string>& arguments, const std::map<std::string, bool>& takes_program) {
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (!arguments.empty() && (arguments[0] == "--help" || arguments[0] == "-h")) return;
  const auto skip_flags = [&](auto word) {
    while (word != arguments.end() && word->starts_with('-') && *word != "--") {
      word += TakesValue(*word) && word + 1 != arguments.end() ? 2 : 1;
    }
    return word;
  };
  const auto word = skip_flags(arguments.begin());
  const bool is_command = word != arguments.end() && takes_program.contains(*word);
  const auto own_end = is_command && takes_program.at(*word) ? word : arguments.end();
  if (std::count(arguments.begin(), own_end, "--version") != 0) {
    arguments = {"--version"};
    return;
  }
  if (is_command) {
    std::rotate(arguments.begin(), word, word + 1);
    return;
  }
  if (word != arguments.end()) RefuseMisspeltCommand(*word, takes_program);
  for (auto later = word; later != arguments.end() && *later != "--"; later = skip_flags(later + 1)) {
    if (std::error_code ignored; takes_program.contains(*later) && !std::filesystem::exists(*later, ignored)) {
      Fail(ErrorCode::kBadRequest, "the command comes before the profile, as in 'memprofd {} {}'", *later, *word);
    }
  }
  arguments.insert(arguments.begin(), "serve");
}

void RefuseMisplacedArguments(const std::vector<std::string>& profiles) {
  if (profiles.size() < 2) return;  // Opening the one file says what it is.
  for (const std::string& path : profiles) {
    if (Identify(ReadFileStart(path, 4).value_or("")) == FileKind::kElf) {
      Fail(ErrorCode::kBadRequest, "{0} is an executable, not a profile; give it as --binary {0}", path);
    }
  }
}

}  // namespace memprofd

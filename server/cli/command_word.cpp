#include "server/cli/command_word.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "config/setting_table.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd {
namespace {

bool TakesValue(const std::string& argument) {
  return argument == "--config" || std::ranges::any_of(config::AllSettings(), [&](const config::Setting& setting) {
           return setting.shape != config::Shape::kSwitch && setting.flag() == argument;
         });
}

bool IsServerFlag(const std::string& argument) {
  return std::ranges::any_of(config::AllSettings(), [&](const config::Setting& setting) {
    return setting.group == config::Group::kServer && setting.flag() == argument.substr(0, argument.find('='));
  });
}

// A file or folder that is named like a command that 0.1.0 lacked is served, unless the rest fits the command.
bool IsLoneFile(const std::string& word, const std::vector<std::string>& arguments) {
  std::error_code ignored;
  constexpr std::array<std::string_view, 6> kFirstCommands = {"serve", "get", "check", "symbols", "merge", "lsp"};
  return std::ranges::count(kFirstCommands, word) == 0 && std::filesystem::exists(word, ignored) &&
         (arguments.size() == 1 || std::any_of(arguments.begin(), std::ranges::find(arguments, "--"), IsServerFlag));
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
  auto word = arguments.begin();
  while (word != arguments.end() && word->starts_with('-') && *word != "--") {
    word += TakesValue(*word) && word + 1 != arguments.end() ? 2 : 1;
  }
  const bool is_command = word != arguments.end() && takes_program.contains(*word);
  const auto own_end = is_command && takes_program.at(*word) ? word : arguments.end();
  if (std::count(arguments.begin(), own_end, "--version") != 0) {
    arguments = {"--version"};
    return;
  }
  if (is_command && !IsLoneFile(*word, arguments)) {
    std::rotate(arguments.begin(), word, word + 1);
    return;
  }
  if (word != arguments.end()) RefuseMisspeltCommand(*word, takes_program);
  arguments.insert(arguments.begin(), "serve");
}

}  // namespace memprofd

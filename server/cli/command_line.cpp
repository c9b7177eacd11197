#include "server/cli/command_line.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>

#include "config/load.h"
#include "config/setting_table.h"
#include "config/values.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "proto-json/openapi.h"
#include "server/cli/advice_wording.h"
#include "server/cli/command_word.h"
#include "server/cli/commands.h"
#include "server/cli/logging.h"

namespace memprofd {
namespace {

using config::Group;

constexpr int kFailureStatus = 1;
constexpr int kUsageStatus = 2;
constexpr std::size_t kHelpColumn = 30;
constexpr std::string_view kTableRows = "20";

constexpr std::string_view kHelpFooter =
    R"(Without a command, memprofd serves. 'memprofd COMMAND --help' lists a command's flags.

Examples:
  memprofd record -- ./app                    writes app.memprofdata
  memprofd app.memprofdata --binary ./app     then open http://127.0.0.1:8080
  memprofd top app.memprofdata --by line --sort byte_seconds)";

std::string GroupHeading(Group group) {
  constexpr std::array kHeadings{"Input", "Analysis", "Server", "Logs"};
  return kHeadings.at(static_cast<std::size_t>(group));
}

// The commands, and the settings that they share.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "memprofd " MEMPROFD_VERSION);
    app_.get_formatter()->column_width(kHelpColumn);
    app_.require_subcommand(1);
    sources_.environment = config::ProcessEnvironment();
  }

  // Adds a command with the flags of these groups of settings. The caller adds its own arguments to the result.
  // `run` gives the exit status, or nothing for 0.
  template <typename Runner>
  CLI::App& Add(const std::string& name, const std::string& summary, std::initializer_list<Group> groups, Runner run) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.add_option("--config", sources_.config_file, "A TOML file of settings")->option_text("FILE");
    for (const config::Setting& setting : config::AllSettings()) {
      const bool is_wanted = setting.group == Group::kLogs || std::ranges::count(groups, setting.group) != 0;
      if (is_wanted && setting.key != config::kProfilesKey) AddFlag(command, setting);
    }
    runners_[name] = [run](const Settings& settings) {
      if constexpr (std::is_void_v<decltype(run(settings))>) {
        run(settings);
        return 0;
      } else {
        return run(settings);
      }
    };
    return command;
  }

  // Makes the command's remaining plain arguments profiles. Add its other plain arguments first.
  void TakeProfiles(CLI::App& command) {
    const config::Setting& setting = config::NearestSetting(config::kProfilesKey);
    command.add_option("PROFILE", sources_.flags[std::string(setting.key)], std::string(setting.help))
        ->option_text("...");
  }

  // Gives `program` all that follows the command's flags, word for word, which CLI11 would not.
  void TakeProgram(const CLI::App& command, std::vector<std::string>& program) {
    programs_[command.get_name()] = &program;
  }

  int Run(std::vector<std::string> arguments) {
    std::map<std::string, bool> takes_program;
    for (const auto& [command, run] : runners_) takes_program[command] = programs_.contains(command);
    PutCommandFirst(arguments, takes_program);
    const std::string name = arguments.front();
    if (programs_.contains(name)) *programs_[name] = CutOffProgram(arguments);
    std::ranges::reverse(arguments);  // As CLI11 takes them.
    try {
      app_.footer(runners_.contains(name) ? "" : std::string(kHelpFooter));
      app_.parse(arguments);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      Fail(ErrorCode::kBadRequest, "{}; see 'memprofd {} --help'", error.what(), name);
    }
    RefuseMisplacedArguments(sources_.flags[std::string(config::kProfilesKey)]);
    const Settings settings = config::LoadSettings(sources_);
    SetUpLogging(settings, name == "serve" ? LogStyle::kDaemon : LogStyle::kCommand);
    for (const std::string& message : config::MisspeltVariables(sources_)) spdlog::warn("{}", message);
    return runners_.at(name)(settings);
  }

  CLI::Option& AddFlag(CLI::App& command, const config::Setting& setting) {
    std::vector<std::string>& values = sources_.flags[std::string(setting.key)];
    CLI::Option* option = nullptr;
    if (setting.shape == config::Shape::kSwitch) {
      option = command.add_flag(setting.flag(), values, std::string(setting.help));
      option->option_text(" ");
    } else {
      // One value for each use of the flag, or it would swallow the profiles after it.
      option = command.add_option(setting.flag(), values, std::string(setting.help))->allow_extra_args(false);
      option->option_text(std::string(setting.placeholder));
    }
    return *option->group(GroupHeading(setting.group));
  }

 private:
  std::vector<std::string> CutOffProgram(std::vector<std::string>& arguments) const {
    const CLI::App& command = *app_.get_subcommand(arguments.front());
    auto word = arguments.begin() + 1;
    while (word != arguments.end() && word->starts_with('-') && *word != "--") {
      const CLI::Option* const flag = command.get_option_no_throw(*word);
      word += flag != nullptr && flag->get_items_expected_max() > 0 && word + 1 != arguments.end() ? 2 : 1;
    }
    std::vector<std::string> program(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
    arguments.erase(word, arguments.end());
    return program;
  }

  CLI::App app_{"Records, serves and analyses LLVM MemProf heap profiles.", "memprofd"};
  config::Sources sources_;
  std::map<std::string, std::function<int(const Settings&)>> runners_;
  std::map<std::string, std::vector<std::string>*> programs_;  // By command.
};

// For commands that cannot do without a profile.
Settings WithProfiles(Settings settings) {
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd app.memprofdata', or see 'memprofd --help'");
  }
  return settings;
}

template <typename Value>
CLI::Option* AddValue(CLI::App& command, const std::string& flag, const std::string& placeholder, Value& value,
                      const std::string& help) {
  return command.add_option(flag, value, help)->option_text(placeholder);
}

template <typename Value>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, const std::vector<std::string>& choices,
                       Value& value, const std::string& help) {
  return AddValue(command, flag, fmt::to_string(fmt::join(choices, "|")), value, help)->check(CLI::IsMember(choices));
}

// Each command is one function here and one line in RunCommandLine.

void AddServe(CommandLine& line) {
  line.TakeProfiles(line.Add("serve", "Serve profiles over HTTP (the default)",
                             {Group::kInput, Group::kAnalysis, Group::kServer},
                             [](const Settings& settings) { RunServe(WithProfiles(settings)); }));
}

void AddGet(CommandLine& line) {
  const auto target = std::make_shared<std::string>();
  CLI::App& command = line.Add("get", "Answer one request without a daemon", {Group::kInput, Group::kAnalysis},
                               [target](const Settings& settings) { RunGet(*target, settings); });
  AddValue(command, "TARGET", " ", *target, "A path and its parameters, such as '/top?limit=5'")->required();
  line.TakeProfiles(command);
}

// A flag takes the forms that a setting does. This gives the route's form.
std::string ParameterValue(Parameter::Kind kind, const std::string& text) {
  if (text.empty()) return text;
  if (kind == Parameter::kMetric) return std::string(NameOf(config::ParseMetric(text)));
  if (kind == Parameter::kSeconds) return fmt::to_string(config::ParseSeconds(text));
  // A mean size may have a fraction.
  return kind == Parameter::kBytes && !ParseWhole<double>(text) ? fmt::to_string(config::ParseSize(text)) : text;
}

void AddParameterFlag(CLI::App& command, const Parameter& parameter, const std::string& help, std::string& value) {
  std::string flag = fmt::format("--{}", parameter.name);
  std::ranges::replace(flag, '_', '-');
  if (parameter.kind == Parameter::kHttpOnly || command.get_option_no_throw(flag) != nullptr) return;
  if (parameter.kind == Parameter::kSwitch) {
    command.add_flag(flag, value, help)->option_text(" ");
  } else if (parameter.kind == Parameter::kPatterns) {
    command.add_option(flag, value, help)->join('\n')->allow_extra_args(false)->option_text("RE");
  } else {
    const auto take = [flag, kind = parameter.kind, &value](const std::string& text) {
      value = WithSubject(flag, [&] { return ParameterValue(kind, text); });
    };
    command.add_option_function<std::string>(flag, take, help)->option_text("X");
  }
}

// Shows the profile arguments as what they are for `diff`.
class ArgumentsFormatter final : public CLI::Formatter {
 public:
  ArgumentsFormatter(std::string names, std::string meaning) : names_(std::move(names)), meaning_(std::move(meaning)) {
    column_width(kHelpColumn);
  }

 private:
  std::string make_option_usage(const CLI::Option* /*profiles*/) const override { return names_; }
  std::string make_positionals(const CLI::App* /*command*/) const override { return '\n' + meaning_ + '\n'; }

  std::string names_;
  std::string meaning_;
};

// The flags are the route's own parameters, with the help that its OpenAPI document gives them.
void AddTable(CommandLine& line, const TableCommand& table) {
  const auto parameters = std::make_shared<RouteParameters>();
  const auto options = std::make_shared<TableOptions>();
  CLI::App& command = line.Add(
      std::string(table.name), std::string(table.summary), {Group::kInput, Group::kAnalysis},
      [&table, parameters, options](const Settings& settings) { RunTable(table, *parameters, *options, settings); });
  line.TakeProfiles(command);
  if (table.takes == TableCommand::kBaseAndNew) {
    command.formatter(std::make_shared<ArgumentsFormatter>("BASE NEW", "BASE and NEW are profiles, or NAME=PATH."));
  } else if (table.takes == TableCommand::kOneAndType) {
    command.formatter(
        std::make_shared<ArgumentsFormatter>("PROFILE TYPE", "TYPE is a name from 'memprofd top --by type'."));
  }
  if (table.takes_stacks) {
    AddValue(command, "--stacks", "N", options->stacks, "Show each row's largest call stacks")
        ->check(CLI::Range(std::size_t{0}, TableOptions::kMaxStacks));
  }
  // The flag is the route's, which adds to the setting.
  command.remove_option(command.get_option("--hide"));
  // Parsing the document takes time, so only the command that runs does it.
  command.preparse_callback([&command, &table, parameters](std::size_t) {
    const std::string path = fmt::format("/{}", table.name);
    for (auto [name, help] : DocumentedParameters(path)) {
      if (name == "profile" && table.takes != TableCommand::kOne) continue;
      if (name == "limit") {
        (*parameters)[name] = kTableRows;
        help = fmt::format("Rows to show ({})", kTableRows);
      }
      AddParameterFlag(command, *MatchRoute(path)->Find(name), help, (*parameters)[name]);
    }
  });
}

void AddComparison(CLI::App& command, BaseOptions& comparison) {
  // An unset variable in a script must not turn the comparison or the settings off.
  const auto require_text = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  command.get_option("--config")->check(require_text);
  CLI::Option* const base =
      AddValue(command, "--base", "PROFILE", comparison.base, "The profile to compare with")->check(require_text);
  const auto take_scale = [&comparison](const std::string& text) {
    try {
      comparison.base_scale = config::ParseNumber(text);
    } catch (const Error&) {
      comparison.base_scale = 0;
    }
    if (comparison.base_scale > 0) return;
    Fail(ErrorCode::kBadRequest, "--base-scale: '{}' is not a number above 0, such as 3 or 0.5", text);
  };
  command
      .add_option_function<std::string>("--base-scale", take_scale, "Multiply the base, as for unlike numbers of runs")
      ->needs(base)
      ->option_text("X");
  command.add_flag("--normalize", comparison.normalize, "Scale the base to the same total, to compare shares")
      ->needs(base)
      ->excludes("--base-scale")
      ->option_text(" ");
}

void AddBudget(CommandLine& line) {
  const auto options = std::make_shared<BudgetOptions>();
  CLI::App& command = line.Add("budget", "Check a profile against limits; status 3 if one is exceeded",
                               {Group::kInput, Group::kAnalysis},
                               [options](const Settings& settings) { return RunBudget(*options, settings); });
  AddValue(command, "FILE", " ", options->file, "A TOML file of [[budget]] entries")->required();
  line.TakeProfiles(command);
  AddComparison(command, options->comparison);
  AddChoice(command, "--format", {"text", "markdown", "json"}, options->format, "Markdown suits a pull request (text)");
}

void AddReport(CommandLine& line) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command =
      line.Add("report", "Write one HTML file that opens without a daemon", {Group::kInput, Group::kAnalysis},
               [options](const Settings& settings) { RunReport(*options, settings); });
  line.TakeProfiles(command);
  AddComparison(command, options->comparison);
  AddValue(command, "-o,--output", "FILE", options->output, "The file to write, or - (report.html)");
}

void AddCheck(CommandLine& line) {
  line.TakeProfiles(line.Add("check", "Read a whole profile, and say what is wrong and where", {Group::kInput},
                             [](const Settings& settings) { RunCheck(WithProfiles(settings)); }));
}

void AddSymbols(CommandLine& line) {
  const auto output = std::make_shared<std::string>();
  CLI::App& command = line.Add("symbols", "Store the names and lines that a profile needs", {Group::kInput},
                               [output](const Settings& settings) { RunSymbols(WithProfiles(settings), *output); });
  AddValue(command, "-o,--output", "FILE", *output,
           "The file to write (default: NAME.symbols.json beside the profile)");
  line.TakeProfiles(command);
}

void AddMerge(CommandLine& line) {
  const auto options = std::make_shared<MergeOptions>();
  CLI::App& command = line.Add("merge", "Make one indexed profile of raw dumps and profiles, or convert one",
                               {Group::kInput}, [options](const Settings& settings) { RunMerge(*options, settings); });
  // A merged profile holds no names.
  for (const char* flag : {"--symbols", "--source-map"}) command.remove_option(command.get_option(flag));
  AddValue(command, "INPUT", "...", options->inputs, "Raw dumps, and indexed profiles of any version")->required();
  AddValue(command, "-o,--output", "FILE", options->output, "The profile to write; it may be one of the inputs")
      ->required();
  AddValue(command, "--memprof-version", "N", options->version, "0 to 4 (default: 3, or 4 if an input needs it)")
      ->check(CLI::IsMember({0, 1, 2, 3, 4}));
  AddChoice(command, "--schema", {"full", "hot-cold"}, options->schema,
            "The fields to keep (default: those that all inputs share)");
  CLI::Option* const for_compiler =
      command
          .add_flag("--for-compiler", options->for_compiler, "Write what gets the most hints, under these thresholds:")
          ->excludes("--schema");
  for (const char* key : {"cold_lifetime", "cold_density"}) {
    line.AddFlag(command, config::NearestSetting(key)).needs(for_compiler)->group(for_compiler->get_group());
  }
}

void AddRecord(CommandLine& line) {
  const auto options = std::make_shared<RecordOptions>();
  CLI::App& command = line.Add("record", "Run a program, and leave its profile: record [-o NAME] -- PROGRAM ARG...",
                               {Group::kInput, Group::kAnalysis},
                               [options](const Settings& settings) { return RunRecord(*options, settings); });
  for (const char* flag :
       {"--symbols", "--private-copy", "--max-unpacked-size", "--cache-size", "--optimized", "--compiler-report"}) {
    command.remove_option(command.get_option(flag));
  }
  AddValue(command, "-o,--output", "NAME", options->output,
           "Write NAME.memprofdata and NAME.symbols.json (default: the program's name)");
  AddValue(command, "--every", "TIME", options->every,
           "Take a snapshot this often; 'kill -s RTMIN' on this command takes one at once");
  command.add_flag("--keep", options->keeps_snapshots, "Also keep each snapshot, as NAME-0001.memprofdata and so on");
  command.add_flag("--slow-unwind", options->slow_unwind, "Use the general unwinder for every frame, to compare with");
  AddValue(command, "--from", "FOLDER", options->folder,
           "Run nothing, and write the profile from the folder that a failed recording kept");
  line.TakeProgram(command, options->command);
}

void AddFlags(CommandLine& line) {
  const auto options = std::make_shared<FlagsOptions>();
  CLI::App& command =
      line.Add("flags", "Print the compiler flags for a step", {}, [options](const Settings&) { RunFlags(*options); });
  AddValue(command, "STEP", " ", options->step, "record: to be profiled; compile, link: to use the profile")
      ->required()
      ->check(CLI::IsMember({"record", "compile", "link"}));
  AddChoice(command, "--lto", {"thin", "full", "none"}, options->lto, "For compile and link alike (thin)");
  AddChoice(command, "--allocator", {"jemalloc", "tcmalloc"}, options->allocator,
            "For compile and link alike: the one that acts on the hints");
  command.add_flag("--fields", options->counts_fields, "For record: also count the accesses to each member");
  command.add_flag("--no-reports", options->no_reports, "Without the messages that --compiler-report reads");
}

void AddLsp(CommandLine& line) {
  const auto options = std::make_shared<LspOptions>();
  CLI::App& command =
      line.Add("lsp", "Show allocations in an editor, as a language server", {Group::kInput, Group::kAnalysis},
               [options](const Settings& settings) { return RunLsp(*options, settings); });
  AddValue(command, "--server", "URL", options->server, "Ask this daemon, in place of opening profiles");
  AddValue(command, "--token-file", "FILE", options->token_file, "A file with the daemon's token");
  AddValue(command, "--profile", "NAME", options->profile, "Which profile to show, if not the default");
  AddValue(command, "--metric", "NAME", options->metric, "Show this metric alone, such as byte_seconds");
  command.add_flag("--no-diagnostics", options->omits_diagnostics, "Do not mark the findings in the source");
  command.add_flag("--stdio")->description("Changes nothing; some editors add it");
  line.TakeProfiles(command);
  options->is_given = [&command](const std::string& name) { return command.count(name) != 0; };
}

int ReportFailure(std::string_view message, int status) {
  WriteToLog(fmt::format("memprofd: {}\n", Printable(message)));
  FlushLog();
  return status;
}

}  // namespace

int RunCommandLine(std::vector<std::string> arguments) {
  SetAdviceWording(WordsFor);
  try {
    CommandLine line;
    AddServe(line);
    for (const TableCommand& table : TableCommands()) AddTable(line, table);
    AddBudget(line);
    AddReport(line);
    AddGet(line);
    AddCheck(line);
    AddSymbols(line);
    AddMerge(line);
    AddRecord(line);
    AddFlags(line);
    AddLsp(line);
    const int status = line.Run(std::move(arguments));
    if (std::fflush(stdout) != 0) throw Error::System("write to", "standard output", errno);
    FlushLog();
    return status;
  } catch (const Error& error) {
    return ReportFailure(error.what(), error.code() == ErrorCode::kBadRequest ? kUsageStatus : kFailureStatus);
  } catch (const std::bad_alloc&) {
    return ReportFailure("out of memory", kFailureStatus);
  } catch (const std::exception& error) {
    return ReportFailure(error.what(), kFailureStatus);
  }
}

}  // namespace memprofd

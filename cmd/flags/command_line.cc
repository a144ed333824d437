#include "cmd/flags/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cmd/flags/flag.h"
#include "cmd/flags/help_text.h"

namespace plimsoll::cli {
namespace {

using absl::InvalidArgumentError;
using absl::StrCat;
using absl::StrReplaceAll;

// The command line with Go's habits taken out. Left alone, CLI11 would give "--name=" the next
// word as its value, keep the "=" of "-v=4", and tell "_" from "-".
struct Words {
  std::vector<std::string> flags;  // "--name", value, "--name", value...
  std::vector<std::string> operands;
  bool help = false;
  bool version = false;
};

// The flag that a word names, or null, and the value that is in the same word.
std::pair<const Flag*, std::optional<std::string>> Recognise(const std::string& word,
                                                             const std::vector<Flag>& flags) {
  const bool is_long = word.starts_with("--");
  const size_t end = is_long ? std::min(word.find('='), word.size()) : 2;
  std::string name = word.substr(2, end - 2);
  std::replace(name.begin(), name.end(), '_', '-');
  const auto flag = std::find_if(flags.begin(), flags.end(), [&](const Flag& candidate) {
    return is_long ? candidate.name == name : candidate.letter == word[1];
  });
  if (flag == flags.end()) return {nullptr, std::nullopt};
  if (end == word.size()) return {&*flag, std::nullopt};
  return {&*flag, word.substr(word[end] == '=' ? end + 1 : end)};
}

absl::Status UnknownFlag(const std::string& word, const std::vector<Flag>& flags) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  const std::vector<std::string_view> known(names.begin(), names.end());
  // Every lone letter is close to some flag.
  const std::string_view nearest =
      word.size() > 3 ? NearestWord(StrReplaceAll(word, {{"_", "-"}}), known) : "";
  return InvalidArgumentError(
      StrCat("unknown flag ", word, nearest.empty() ? "" : DidYouMean(nearest)));
}

absl::StatusOr<const CommandInfo*> FindCommand(const std::string& name) {
  std::vector<std::string_view> known;
  for (const CommandInfo& info : Commands()) {
    if (name == info.name) return &info;
    known.emplace_back(info.name);
  }
  const std::string_view nearest = NearestWord(name, known);
  return InvalidArgumentError(
      StrCat("unknown command ", Quote(name),
             nearest.empty() ? "; \"plimsoll --help\" lists them" : DidYouMean(nearest)));
}

absl::StatusOr<Words> Normalise(const std::vector<std::string>& given,
                                const std::vector<Flag>& flags) {
  Words words;
  for (auto word = given.begin(); word != given.end(); ++word) {
    if (*word == "--") {
      words.operands.insert(words.operands.end(), word + 1, given.end());
      break;
    }
    if (*word == "--help" || *word == "-h" || (*word == "help" && words.operands.empty())) {
      words.help = true;
    } else if (*word == "--version") {
      words.version = true;
    } else if (word->size() < 2 || word->front() != '-') {
      words.operands.push_back(*word);
    } else {
      auto [flag, value] = Recognise(*word, flags);
      if (flag == nullptr) return UnknownFlag(word->substr(0, word->find('=')), flags);
      if (!value && flag->value.use == Value::Use::kSwitch) value = "true";
      if (!value && word + 1 == given.end()) return InvalidArgumentError(*word + " needs a value");
      words.flags.push_back("--" + flag->name);
      words.flags.push_back(value ? *value : *++word);
    }
  }
  return words;
}

void StyleHelp(CLI::App& app, size_t indent, const char* footer) {
  app.set_help_flag();
  app.footer(footer);
  app.get_formatter()->column_width(indent);
  app.get_formatter()->label("OPTIONS", "FLAGS");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
}

std::string Overview() {
  CLI::App app(OverviewHeader(), "plimsoll");
  StyleHelp(app, kCommandIndent, OverviewFooter());
  app.require_subcommand(1);
  app.set_help_flag("-h,--help", "Print this help")->group("Flags");
  app.add_flag("--version")->description("Print the version")->group("Flags");
  for (const CommandInfo& info : Commands()) {
    app.add_subcommand(info.name, info.summary)->group("Commands");
  }
  return app.help();
}

void Declare(CLI::App& app, const CommandInfo& info, const std::vector<Flag>& flags,
             Settings& settings) {
  StyleHelp(app, kFlagIndent, info.examples);
  if (info.command == kExplain) {
    app.add_option("NAME", settings.target, "A pending pod or a workload: [KIND/][NAMESPACE/]NAME")
        ->option_text(" ");
  } else if (info.command == kQuota) {
    app.add_option("NAME", settings.quotas, "Only these quotas")->option_text(" ");
  }
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter == 0 ? "" : std::string{'-', flag.letter, ','};
    app.add_option(StrCat(letter, "--", flag.name), CLI::callback_t(), Describe(flag))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->type_name(flag.value.placeholder)
        ->group((flag.commands & info.command) != 0 ? flag.section : "");
  }
}

absl::Status Read(const Flag& flag, std::vector<std::string> texts) {
  if (texts.empty() && !flag.default_text.empty()) texts = {flag.default_text};
  if (texts.size() > 1 && flag.value.use != Value::Use::kRepeated) texts = {texts.back()};
  for (const std::string& text : texts) {
    const absl::Status read = flag.value.read(text);
    if (!read.ok()) {
      return InvalidArgumentError(StrCat("--", flag.name, "=", text, ": ", read.message()));
    }
  }
  return absl::OkStatus();
}

absl::Status ParseCommand(const CommandInfo& info, const Words& words,
                          const std::vector<Flag>& flags, CommandLine& line) {
  CLI::App app(info.summary, StrCat("plimsoll ", info.name));
  Declare(app, info, flags, line.settings);
  if (words.help) {
    line.answer = StrReplaceAll(app.help(), {{"\n\n\n", "\n\n"}});
    return absl::OkStatus();
  }
  // CLI11 takes the words last first.
  std::vector<std::string> stack(words.operands.rbegin(), words.operands.rend() - 1);
  stack.insert(stack.end(), words.flags.rbegin(), words.flags.rend());
  try {
    app.parse(stack);
  } catch (const CLI::ParseError& error) {
    return InvalidArgumentError(error.what());
  }

  line.settings.command = info.command;
  for (const Flag& flag : flags) {
    const std::string name = "--" + flag.name;
    const std::vector<std::string>& texts = app.get_option(name)->results();
    if (absl::Status read = Read(flag, texts); !read.ok()) return read;
    if (texts.empty()) continue;
    if ((flag.commands & info.command) == 0) {
      if (flag.exclusive) return InvalidArgumentError(StrCat(info.name, " does not take ", name));
      line.ignored.push_back(name);
    } else if (!flag.excludes.empty() && app.count("--" + flag.excludes) > 0) {
      return InvalidArgumentError(StrCat(name, " cannot be given with --", flag.excludes));
    } else if (flag.section != kInputAndOutput) {
      for (const std::string& text : texts)
        line.settings.decision_flags.push_back(StrCat(name, "=", text));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTogether(const std::string& command, const Settings& settings) {
  const kube::LeaseOptions& lease = settings.service.lease;
  if (settings.apply && settings.ReadsLiveCluster()) {
    return InvalidArgumentError(
        "--apply takes the cluster from -f and refuses --kubeconfig: a live cluster is for "
        "\"plimsoll run\"");
  }
  if (settings.apply && settings.now) {
    return InvalidArgumentError("--apply acts in the present, and cannot be given with --now");
  }
  if (!settings.apply && !settings.ledger.empty()) {
    return InvalidArgumentError("--ledger needs --apply");
  }
  const bool needs_plugin =
      (settings.command == kRun && !settings.has_provider) || settings.command == kCheckProvider;
  if ((needs_plugin || settings.apply) && settings.cloud_config.empty()) {
    return InvalidArgumentError(StrCat(needs_plugin ? command : "--apply",
                                       " needs --cloud-config, which names the plugin to call"));
  }
  // Elsewhere the flag is only ignored, but here that would buy machines.
  if (settings.service.dry_run && (settings.apply || !settings.exercise_group.empty())) {
    return InvalidArgumentError(StrCat(settings.apply ? "--apply" : "--exercise-group",
                                       " changes the cloud, and cannot be given with --dry-run"));
  }
  if (settings.command == kRun && (lease.duration <= lease.renew_deadline ||
                                   lease.renew_deadline <= 1.2 * lease.retry_period)) {
    return InvalidArgumentError(
        "--leader-elect-lease-duration must be above --leader-elect-renew-deadline, and that above "
        "1.2 times --leader-elect-retry-period");
  }
  if (settings.command == kSimulate && settings.files.empty()) {
    return InvalidArgumentError("no input: give -f with a file, a folder, or - for standard input");
  }
  if (settings.command == kExplain && settings.target.empty() == settings.node.empty()) {
    return InvalidArgumentError(
        "explain takes either NAMESPACE/POD, a workload such as deploy/web, or --node NAME");
  }
  const std::vector<std::string>& allowed = settings.loop.plan.allowed_schedulers;
  for (const std::string& name : settings.loop.bypassed_schedulers) {
    if (allowed.empty() || std::count(allowed.begin(), allowed.end(), name) > 0) continue;
    return InvalidArgumentError(StrCat("--bypassed-scheduler-names has \"", name,
                                       "\", which --allowed-scheduler-names lacks"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CommandLine> ParseCommandLine(const std::vector<std::string>& given,
                                             Program program) {
  CommandLine line;
  line.settings.has_provider = program.has_provider;
  std::vector<Flag> flags = HonouredFlags(line.settings);
  for (Flag& flag : CompatibilityFlags()) flags.push_back(std::move(flag));

  absl::StatusOr<Words> words = Normalise(given, flags);
  if (!words.ok()) return words.status();
  if (words->version) return CommandLine{.answer = "plimsoll " PLIMSOLL_VERSION "\n"};
  const bool names_provider =
      std::count(words->flags.begin(), words->flags.end(), "--cloud-provider") > 0;
  if (words->operands.empty() && (program.runs_by_default || names_provider))
    words->operands = {"run"};
  if (words->operands.empty()) {
    if (words->help) return CommandLine{.answer = Overview()};
    return InvalidArgumentError("no command given; \"plimsoll --help\" lists them");
  }
  const std::string& name = words->operands.front();
  const absl::StatusOr<const CommandInfo*> info = FindCommand(name);
  if (!info.ok()) return info.status();

  if (absl::Status parsed = ParseCommand(**info, *words, flags, line); !parsed.ok()) return parsed;
  if (!line.answer.empty()) return line;
  if (absl::Status checked = CheckTogether(name, line.settings); !checked.ok()) return checked;
  return line;
}

}  // namespace plimsoll::cli

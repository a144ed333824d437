#include "cmd/flags/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using absl::InvalidArgumentError;
using absl::StrCat;
using Use = Value::Use;

// The columns in which the descriptions of commands and of flags begin.
constexpr size_t kCommandIndent = 18;
constexpr size_t kFlagIndent = 40;

// Marks where a value begins, since CLI11 would give "--name=" the next word and keep the "=" of
// "-v=4". No real argument can hold a NUL.
constexpr char kValueMark = '\0';

std::vector<Flag> WithHelp(std::vector<Flag> flags) {
  const Value on{.use = Use::kSwitch};
  flags.insert(
      flags.begin(),
      {{.name = "help", .value = on, .help = "Print this help", .letter = 'h', .section = "Flags"},
       {.name = "version", .value = on, .help = "Print the version", .section = "Flags"}});
  return flags;
}

bool IsFlag(const std::string& word) { return word.size() > 1 && word.front() == '-'; }

// Rewrites what Go's parser takes and CLI11 does not: "--name=", "-v=4", "-help", and "_" for "-".
void TranslateGoSyntax(std::string& word) {
  if (word == "-help") word = "--help";
  const size_t equals = std::min(word.find('='), word.size());
  if (word.starts_with("--")) {
    std::replace(word.data(), word.data() + equals, '_', '-');
    if (equals + 1 == word.size()) word += kValueMark;
  } else if (IsFlag(word) && equals == 2 && word.size() > 2) {
    word[equals] = kValueMark;
  }
}

CLI::Option* Declare(CLI::App& app, const Flag& flag) {
  const std::string letter = flag.letter == 0 ? "" : std::string{'-', flag.letter, ','};
  const std::string names = StrCat(letter, "--", flag.name);
  CLI::Option* option =
      flag.value.use == Use::kSwitch ? app.add_flag(names) : app.add_option(names);
  return option->take_all()->allow_extra_args(flag.value.use == Use::kList);
}

absl::Status UnknownFlag(const std::string& word, const std::vector<Flag>& flags) {
  const std::string name = word.substr(0, word.find_first_of(std::string{'=', kValueMark}));
  std::vector<std::string> names;
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  const std::vector<std::string_view> known(names.begin(), names.end());
  // Every lone letter is close to some flag.
  const std::string_view nearest = name.size() > 3 ? NearestWord(name, known) : "";
  return InvalidArgumentError(
      StrCat("unknown flag ", name, nearest.empty() ? "" : DidYouMean(nearest)));
}

std::string Describe(const Flag& flag) {
  std::string text = flag.help;
  if (flag.value.Repeats()) text += ". Repeatable";
  if (!flag.default_text.empty()) absl::StrAppend(&text, " (default: ", flag.default_text, ")");
  return absl::StrJoin(Wrap(text, kFlagIndent), "\n");
}

}  // namespace

absl::StatusOr<Arguments> ParseArguments(std::vector<std::string> words, std::vector<Flag> flags) {
  flags = WithHelp(std::move(flags));
  CLI::App app;
  app.allow_extras()->set_help_flag();
  for (const Flag& flag : flags) Declare(app, flag);
  std::for_each(words.begin(), std::find(words.begin(), words.end(), "--"), TranslateGoSyntax);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes the words last first.
  } catch (const CLI::ArgumentMismatch&) {
    return InvalidArgumentError(words.back() + " needs a value");
  } catch (const CLI::ParseError& error) {
    return InvalidArgumentError(error.what());
  }

  Arguments arguments{.operands = app.remaining()};
  std::vector<std::string>& rest = arguments.operands;
  const auto end_of_flags = std::find(rest.begin(), rest.end(), "--");
  const auto unknown = std::find_if(rest.begin(), end_of_flags, IsFlag);
  if (unknown != end_of_flags) return UnknownFlag(*unknown, flags);
  if (end_of_flags != rest.end()) rest.erase(end_of_flags);
  for (const Flag& flag : flags) {
    for (const std::string& text : app.get_option("--" + flag.name)->results())
      arguments.given[flag.name].push_back(text.substr(text.starts_with(kValueMark) ? 1 : 0));
  }
  return arguments;
}

absl::Status ReadFlag(const Flag& flag, const Arguments& arguments) {
  std::vector<std::string> texts;
  if (!flag.default_text.empty()) texts = {flag.default_text};
  if (const auto given = arguments.given.find(flag.name); given != arguments.given.end())
    texts = flag.value.Repeats() ? given->second : std::vector{given->second.back()};
  for (const std::string& text : texts) {
    if (const absl::Status read = flag.value.read(text); !read.ok())
      return InvalidArgumentError(StrCat("--", flag.name, "=", text, ": ", read.message()));
  }
  return absl::OkStatus();
}

std::string FormatHelp(const HelpPage& page) {
  CLI::App app(page.header, page.program);
  app.footer(page.footer)->require_subcommand(1)->set_help_flag();
  app.get_formatter()->column_width(page.commands.empty() ? kFlagIndent : kCommandIndent);
  app.get_formatter()->label("OPTIONS", "FLAGS");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  if (!page.operand.empty()) {
    CLI::Option* operand = app.add_option("NAME")->description(page.operand)->option_text(" ");
    if (page.operand_repeats) operand->expected(1, -1);
  }
  for (const Flag& flag : page.lists_help ? WithHelp(page.flags) : page.flags) {
    CLI::Option* option = Declare(app, flag)->description(Describe(flag))->group(flag.section);
    option->type_name(flag.value.placeholder);
  }
  for (const auto& [name, summary] : page.commands)
    app.add_subcommand(name, summary)->group("Commands");
  return absl::StrReplaceAll(app.help(), {{"\n\n\n", "\n\n"}});
}

std::string FormatVersion(const std::string& program) {
  return program + " " PLIMSOLL_VERSION "\n";
}

}  // namespace plimsoll::cli

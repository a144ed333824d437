#include "cmd/flags/command_line.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cmd/flags/help_text.h"

namespace plimsoll::cli {
namespace {

using absl::InvalidArgumentError;
using absl::StrCat;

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

absl::Status ReadOperands(const std::vector<std::string>& operands, Settings& settings) {
  auto next = operands.begin() + 1;  // The first is the command.
  if (settings.command == kExplain && next != operands.end()) settings.target = *next++;
  if (settings.command == kQuota) {
    settings.quotas.assign(next, operands.end());
  } else if (next != operands.end()) {
    return InvalidArgumentError("unexpected argument " + Quote(*next));
  }
  return absl::OkStatus();
}

absl::Status ReadFlags(const std::string& command, const std::vector<Flag>& flags,
                       const Arguments& arguments, CommandLine& line) {
  for (const Flag& flag : flags) {
    if (absl::Status read = ReadFlag(flag, arguments); !read.ok()) return read;
    if (!arguments.given.contains(flag.name)) continue;
    const std::string name = "--" + flag.name;
    // --cloud-provider is read before them.
    const bool is_for_other_cloud =
        !line.settings.cluster_api.chosen &&
        (flag.name == "node-group-auto-discovery" || flag.name.starts_with("clusterapi-") ||
         (flag.exclusive && flag.section == kLiveCluster &&
          line.settings.command == kCheckProvider));
    if ((flag.commands & line.settings.command) == 0 || is_for_other_cloud) {
      if (flag.exclusive) return InvalidArgumentError(StrCat(command, " does not take ", name));
      line.ignored.push_back(name);
    } else if (arguments.given.contains(flag.excludes)) {
      return InvalidArgumentError(StrCat(name, " cannot be given with --", flag.excludes));
    } else if (flag.section != kInputAndOutput) {
      for (const std::string& text : arguments.given.at(flag.name))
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
  if ((needs_plugin || settings.apply) && !settings.NamesProvider()) {
    return InvalidArgumentError(StrCat(needs_plugin ? command : "--apply",
                                       " needs --cloud-config, which names the plugin to call, or "
                                       "--cloud-provider=clusterapi"));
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
  if (!settings.compare.empty() && absl::c_linear_search(settings.files, "-"))
    return InvalidArgumentError("--compare reads the input twice, so -f must name files, not -");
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
                                             const Program& program) {
  CommandLine line;
  line.settings.has_provider = program.has_provider;
  const auto answer = [&line](std::string text) {
    line.answer = std::move(text);
    return line;
  };
  std::vector<Flag> flags = HonouredFlags(line.settings);
  for (Flag& flag : CompatibilityFlags()) flags.push_back(std::move(flag));

  absl::StatusOr<Arguments> arguments = ParseArguments(given, flags);
  if (!arguments.ok()) return arguments.status();
  if (arguments->given.contains("version")) return answer(FormatVersion("plimsoll"));
  std::vector<std::string>& operands = arguments->operands;
  const bool help_command = !operands.empty() && operands.front() == "help";
  if (help_command) operands.erase(operands.begin());
  const bool help = help_command || arguments->given.contains("help");
  const bool runs_by_default =
      program.runs_by_default || arguments->given.contains("cloud-provider");
  const bool own_name = !program.name.empty();
  if (own_name || (operands.empty() && runs_by_default)) operands.insert(operands.begin(), "run");
  if (operands.empty()) {
    if (help) return answer(FormatHelp(Overview()));
    return InvalidArgumentError("no command given; \"plimsoll --help\" lists them");
  }
  const absl::StatusOr<const CommandInfo*> info = FindCommand(operands.front());
  if (!info.ok()) return info.status();
  const std::string& name = own_name ? program.name : operands.front();
  if (help) {
    const std::string typed = own_name ? name : "plimsoll " + name;
    return answer(FormatHelp(CommandHelp(**info, typed, flags)));
  }

  line.settings.command = (*info)->command;
  if (absl::Status read = ReadOperands(operands, line.settings); !read.ok()) return read;
  if (absl::Status read = ReadFlags(name, flags, *arguments, line); !read.ok()) return read;
  if (absl::Status checked = CheckTogether(name, line.settings); !checked.ok()) return checked;
  return line;
}

}  // namespace plimsoll::cli

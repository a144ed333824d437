#include "cmd/provider/flags.h"

#include <optional>
#include <random>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cmd/flags/parser.h"
#include "cmd/flags/values.h"

namespace plimsoll::provider {
namespace {

using cli::Choice;
using cli::Duration;
using cli::Flag;
using cli::Switch;
using cli::Text;
using cli::Value;

constexpr char kServing[] = "Serving";
constexpr char kClusterApi[] = "Cluster API";

constexpr char kAbout[] =
    "A Cluster Autoscaler externalgrpc plugin, for a cloud in memory or for Cluster API.";

constexpr char kExamples[] = R"(Examples:
  Serve some groups, with a cluster's nodes as their first instances:
    plimsoll-provider -f groups.yaml -f cluster.yaml

  Take any free port (the address is printed), and answer too late for the default timeout:
    plimsoll-provider -f groups.yaml --listen 127.0.0.1:0 --increase-hang=8s

  Be the machines and kubelets of a control plane that has none:
    plimsoll-provider -f groups.yaml --kubeconfig test-cluster.yaml

  Serve the node groups of a Cluster API management cluster:
    plimsoll-provider --cloud-provider=clusterapi --kubeconfig management.yaml

  Look at it:
    grpcurl -plaintext 127.0.0.1:8086 \
      clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroups

Exit status: 0 after SIGINT or SIGTERM, 1 if it cannot listen, 2 for bad flags or input.)";

Value List(const char* placeholder, std::vector<std::string>* target) {
  return {Value::Use::kList, placeholder, cli::Repeated(placeholder, target).read};
}

std::vector<Flag> ServerFlags(Flags& flags, cloudprovider::TlsFiles& tls) {
  return {
      {"cloud-provider",
       Choice("NAME", &flags.cluster_api, {{"simulated", false}, {"clusterapi", true}}),
       "simulated", "simulated or clusterapi"},
      {"listen", Text("ADDRESS", &flags.server.address), flags.server.address,
       "HOST:PORT or unix:PATH; port 0 takes any free port"},
      {"cert", Text("PEM", &tls.cert), "", "Serve mutual TLS with this certificate"},
      {"key", Text("PEM", &tls.key), "", "The certificate's key"},
      {"cacert", Text("PEM", &tls.cacert), "", "The authority that signs clients"},
      {"kubeconfig", Text("PATH", &flags.kubeconfig), "",
       "Register instances as Nodes of this test cluster, and stand in for its kubelets. For "
       "Cluster API, the management cluster"},
  };
}

std::vector<Flag> ClusterApiFlags(Flags& flags) {
  return {
      {"cloud-config", Text("PATH", &flags.cloud_config), "",
       "The management cluster's kubeconfig, in place of --kubeconfig"},
      {"clusterapi-cloud-config-authoritative", Switch(&flags.cloud_config_authoritative), "",
       "Never take --kubeconfig for it"},
      {"node-group-auto-discovery", cli::Repeated("SPEC", &flags.discovery), "",
       "Which groups, as in clusterapi:namespace=N,clusterName=C"},
  };
}

std::vector<Flag> MachineFlags(Flags& flags) {
  return {
      {"filename", List("PATH", &flags.files), "", "NodeGroups and Nodes: a file, a folder or -",
       'f'},
      {"gpu-label", Text("KEY", &flags.cloud.gpu_label), "",
       "The node label whose value is a GPU type"},
      {"register-within", Duration(&flags.image.register_within), "",
       "A Node registers at some time up to this long after it boots"},
      {"ready-delay", Duration(&flags.image.ready_delay), "",
       "A new Node is not ready for this long"},
      {"slice-delay", Duration(&flags.image.slice_delay), "",
       "A new Node publishes its ResourceSlices this long after it is ready"},
      {"extra-taint", List("KEY", &flags.image.taint_keys), "",
       "A new Node keeps this NoSchedule taint, which its template lacks"},
  };
}

std::vector<Flag> CloudFlags(cloudprovider::SimulatedCloudOptions& cloud, bool& odd_variants) {
  using Lag = cloudprovider::CloudHabits::Lag;
  using Decrease = cloudprovider::CloudHabits::Decrease;
  cloudprovider::CloudHabits& habits = cloud.habits;
  return {
      {"boot-delay", Duration(&cloud.boot_delay), "2s", "From IncreaseSize to a running node"},
      {"increase-hang", Duration(&cloud.increase_hang), "",
       "IncreaseSize takes effect at once and answers this late"},
      {"increase-lag", Duration(&cloud.increase_lag), "",
       "IncreaseSize takes effect this late, and answers then"},
      {"stale-for", Duration(&habits.stale_for), "", "Reads lag by this much"},
      {"stale-reads",
       Choice("HOW", &habits.lag,
              {{"steady", Lag::kSteady},
               {"cached", Lag::kCache},
               {"after-write", Lag::kAfterWrite},
               {"instances", Lag::kInstances}}),
       "", "How they lag: steady, cached, after-write or instances"},
      {"launch-gap", Duration(&habits.launch_gap), "",
       "Machines are made, and join the target, this far apart"},
      {"error-after-effect", Switch(&habits.error_after_effect), "",
       "IncreaseSize takes effect and returns an error"},
      {"decrease",
       Choice("HOW", &habits.decrease,
              {{"works", Decrease::kWorks},
               {"refuses", Decrease::kRefuses},
               {"does-nothing", Decrease::kDoesNothing}}),
       "", "What DecreaseTargetSize does: works, refuses or does-nothing"},
      {"termination-delay", Duration(&habits.termination_delay), "",
       "A deleted instance stays listed, with no state"},
      {"lingering-nodes", Switch(&habits.nodes_linger), "", "Its Node stays for as long"},
      {"target-falls-back-after", Duration(&habits.target_falls_back_after), "",
       "What a silent stock-out leaves unfilled drops out of the target"},
      {"placeholders", Switch(&habits.placeholders), "",
       "List placeholders and no states, as AWS does"},
      {"bare-ids", Switch(&habits.bare_ids), "", "List booting instances under one bare prefix"},
      {"repeated-ids", Switch(&habits.repeated_ids), "", "List new instances twice"},
      {"azure-ids", Switch(&habits.azure_ids), "",
       "List long IDs, in another case than their Nodes have"},
      {"odd-variants", Switch(&odd_variants), "", "A new node is any variant, not the likely one"},
  };
}

std::vector<Flag> FlagsOfGroups(std::map<std::string, GroupFlags>& groups) {
  const auto sets = [&groups](bool GroupFlags::*field) {
    return Value{Value::Use::kList, "GROUP", [&groups, field](const std::string& group) {
                   groups[group].*field = true;
                   return absl::OkStatus();
                 }};
  };
  return {
      {"stock-out", sets(&GroupFlags::stock_out), "", "Its new instances fail"},
      {"silent-stock-out", sets(&GroupFlags::silent_stock_out), "",
       "Its target rises, and nothing comes"},
      {"unreadable", sets(&GroupFlags::unreadable), "", "Its instances cannot be listed"},
      {"min-over-max", sets(&GroupFlags::min_over_max), "", "Its minSize is above its maxSize"},
      {"options-without-times", sets(&GroupFlags::options_without_times), "",
       "Its options give no durations"},
      {"nominal-template", sets(&GroupFlags::nominal_template), "",
       "Its template says that all capacity is allocatable"},
      {"small-template", sets(&GroupFlags::half_size_template), "",
       "Its template names half of its machines' cpu"},
      {"random-zone", sets(&GroupFlags::random_zone), "", "Its template names any variant's zone"},
  };
}

absl::Status CheckTogether(const cli::Arguments& arguments, const std::vector<Flag>& flags,
                           bool cluster_api) {
  constexpr std::pair<const char*, const char*> kRequires[] = {{"cert", "key"},
                                                               {"cert", "cacert"},
                                                               {"key", "cert"},
                                                               {"cacert", "cert"},
                                                               {"register-within", "kubeconfig"},
                                                               {"ready-delay", "kubeconfig"},
                                                               {"slice-delay", "kubeconfig"},
                                                               {"extra-taint", "kubeconfig"}};
  if (!arguments.operands.empty())
    return absl::InvalidArgumentError("unexpected argument " + Quote(arguments.operands.front()));
  if (!cluster_api && !arguments.given.contains("filename"))
    return absl::InvalidArgumentError("--filename is required");
  for (const Flag& flag : flags) {
    if (arguments.given.contains(flag.name) && flag.section != kServing &&
        cluster_api != (flag.section == kClusterApi)) {
      return absl::InvalidArgumentError(absl::StrCat("--", flag.name, " requires --cloud-provider=",
                                                     cluster_api ? "simulated" : "clusterapi"));
    }
  }
  for (const auto& [flag, other] : kRequires) {
    if (arguments.given.contains(flag) && !arguments.given.contains(other))
      return absl::InvalidArgumentError(absl::StrCat("--", flag, " requires --", other));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(const std::vector<std::string>& words) {
  Flags flags;
  cloudprovider::TlsFiles tls;
  bool odd_variants = false;
  const cli::HelpPage page{
      .program = "plimsoll-provider",
      .header = kAbout,
      .footer = kExamples,
      .flags = cli::Flatten({{kServing, 0, ServerFlags(flags, tls)},
                             {kClusterApi, 0, ClusterApiFlags(flags)},
                             {"Simulated machines", 0, MachineFlags(flags)},
                             {"The cloud", 0, CloudFlags(flags.cloud, odd_variants)},
                             {"One node group", 0, FlagsOfGroups(flags.groups)}}),
      .lists_help = true};
  const absl::StatusOr<cli::Arguments> arguments = cli::ParseArguments(words, page.flags);
  if (!arguments.ok()) return arguments.status();
  if (arguments->given.contains("version"))
    return Flags{.answer = cli::FormatVersion(page.program)};
  if (arguments->given.contains("help")) return Flags{.answer = FormatHelp(page)};

  absl::Status status;
  for (const Flag& flag : page.flags) status.Update(ReadFlag(flag, *arguments));
  status.Update(CheckTogether(*arguments, page.flags, flags.cluster_api));
  if (!status.ok()) return status;
  if (arguments->given.contains("cert")) flags.server.tls = tls;
  if (odd_variants) {
    flags.cloud.odd_variant = [engine = std::mt19937_64()](size_t count) mutable {
      return std::optional<size_t>(engine() % count);
    };
  }
  return flags;
}

}  // namespace plimsoll::provider

#include <string>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "cmd/flags/flag.h"
#include "cmd/flags/values.h"

namespace plimsoll::cli {
namespace {

constexpr unsigned kDeciding = kPlan | kExplain | kSimulate | kRun;
constexpr unsigned kAll = kQuota | kDeciding;  // That look at a whole cluster.
constexpr unsigned kPrinting = (kAll & ~kRun) | kCheckProvider;
constexpr int64_t kGibibyte = int64_t{1} << 30;

// As Cluster Autoscaler's flag for run, and as kubectl's for the others.
Value Namespace(Settings& settings) {
  return {.placeholder = "NAME", .read = [&settings](const std::string& name) {
            if (name.empty()) return absl::OkStatus();
            if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != name.npos)
              return absl::InvalidArgumentError("must be lower-case letters, digits and -");
            (settings.command == kRun ? settings.loop.config_namespace
                                      : settings.default_namespace) = name;
            settings.names_namespace = true;
            return absl::OkStatus();
          }};
}

std::vector<Flag> InputFlags(Settings& settings) {
  return {
      {"filename", Repeated("PATH", &settings.files), "",
       "A YAML or JSON file, a folder of them, or - for standard input. For run, NodeGroups and "
       "PriceLists that say what the plugin cannot, read again when they change",
       'f', kAll | kCheckProvider},
      {"prices", Repeated("FILE.csv", &settings.prices), "",
       "Prices from a spreadsheet: a column for each label key, and pricePerHour. run reads it "
       "again when it changes"},
      {.name = "cloud-config",
       .value = Text("PATH", &settings.cloud_config),
       .help = "The file that names the gRPC plugin, which has the node groups. For Cluster API, "
               "the management cluster's kubeconfig",
       .commands = (kAll & ~kSimulate) | kCheckProvider,
       .exclusive = true},
      {"namespace", Namespace(settings), "",
       "The namespace of objects and arguments that name none (default: default). For run, that of "
       "its Lease, its status and the priority expander's ConfigMap (default: kube-system)",
       'n'},
      {"gpu-label", Text("KEY", &settings.loop.gpu_label), "",
       "The node label whose value is a GPU type (default: the plugin's)"},
      {"output",
       Choice("FORMAT", &settings.format,
              {{"table", Format::kTable}, {"json", Format::kJson}, {"yaml", Format::kYaml}}),
       "table", "table, json or yaml", 'o', kPrinting},
      {"threads", Threads(&settings.loop.plan.threads), std::to_string(UsableCores()),
       "Threads for reading and deciding"},
      {.name = "apply",
       .value = Switch(&settings.apply),
       .help = "Send the scale-ups to the plugin. Needs --cloud-config",
       .commands = kPlan,
       .exclusive = true},
      {.name = "ledger",
       .value = Text("PATH", &settings.ledger),
       .help = "Where --apply records its requests (default: a file for each plugin address under "
               "$XDG_STATE_HOME/plimsoll)",
       .commands = kPlan,
       .exclusive = true},
      {.name = "node",
       .value = Text("NAME", &settings.node),
       .help = "Explain this node instead of a pod",
       .commands = kExplain,
       .exclusive = true},
      {.name = "compare",
       .value = Repeated("PATH", &settings.compare),
       .help =
           "Simulate again with these files laid over the input, and show both runs side by side",
       .commands = kSimulate,
       .exclusive = true},
      {.name = "report",
       .value = Text("FILE.html", &settings.report),
       .help = "Also write a page with charts and the decisions",
       .commands = kSimulate,
       .exclusive = true},
  };
}

std::vector<Flag> TimeFlags(Settings& settings) {
  return {
      {.name = "now",
       .value = Timestamp(&settings.now),
       .help = "Take this for the present, or start a simulation at it. In RFC 3339",
       .commands = kAll & ~kRun,
       .exclusive = true},
      {"cloud-settle-time",
       Duration(&settings.loop.health.cloud_settle_time, absl::Milliseconds(1)), "2m",
       "How stale the plugin's reads may be. A request stays charged until the cloud shows all of "
       "it, or has shown none of it for this long"},
  };
}

std::vector<Flag> CheckFlags(Settings& settings) {
  constexpr absl::Duration kLeast = absl::Milliseconds(1);
  return {
      {"read-timeout", Duration(&settings.read_timeout, kLeast), "1m",
       "Time for the read-only checks. Those that are left are listed as skipped"},
      {.name = "exercise-group",
       .value = Text("GROUP", &settings.exercise_group),
       .help = "Grow this group by up to two machines, and shrink it again. They cost real money, "
               "and nothing else may resize the group meanwhile",
       .exclusive = true},
      {"exercise-timeout", Duration(&settings.exercise_timeout, kLeast), "5m",
       "The longest wait for each change to that group"},
  };
}

std::vector<Flag> LimitFlags(autoscaler::PlanOptions& plan) {
  return {
      {"capacity-quotas-enabled", Switch(&plan.quotas_enabled), "true", "Enforce CapacityQuotas"},
      {.name = "quota-exclude-nodes",
       .value = NodeFilter(&plan.exclude_from_quotas),
       .help = "Nodes that count toward no quota, such as upgrade=surge",
       .commands = kAll},
      {"max-nodes-total", NodeCap(&plan.totals.max_nodes), "0",
       "The most nodes in the cluster, or 0 for any number"},
      {"cores-total", TotalRange(&plan.totals.cores, 1), "0:320000", "Cores in the cluster"},
      {"memory-total", TotalRange(&plan.totals.memory_bytes, kGibibyte), "0:6400000",
       "GiB of memory in the cluster"},
      {"gpu-total", GpuRanges(&plan.totals.gpus), "", "GPUs of one type in the cluster"},
  };
}

std::vector<Flag> ChoiceFlags(Settings& settings) {
  autoscaler::ScaleUpOptions& up = settings.loop.plan.scale_up;
  return {
      {"expander", Expanders(&up.expanders), "least-cost",
       "Any of least-cost, least-waste, least-nodes, most-pods, priority and random, joined by "
       "commas. Each breaks the ties of the one before"},
      {"seed", Integer(&up.seed, 0, INT64_MAX), "0",
       "For the random expander, and for a simulation's faults"},
      {"enforce-node-group-min-size", Switch(&up.enforce_min_size), "",
       "Grow groups that are below their minimum size"},
  };
}

std::vector<Flag> BalanceFlags(autoscaler::BalanceOptions& balance) {
  return {
      {"balance-similar-node-groups", Switch(&balance.enabled), "",
       "Share new nodes among groups that are alike"},
      {"balancing-ignore-label", Repeated("KEY", &balance.ignored_labels), "",
       "A label in which alike groups may differ"},
      {"balancing-label", Repeated("KEY", &balance.only_labels), "",
       "Compare these labels and nothing else"},
      {"memory-difference-ratio", Number(&balance.memory_ratio), "0.015",
       "How far memory capacity may differ"},
      {"max-allocatable-difference-ratio", Number(&balance.allocatable_ratio), "0.05",
       "How far allocatable resources may differ"},
      {"max-free-difference-ratio", Number(&balance.free_ratio), "0.05",
       "How far free resources may differ"},
  };
}

std::vector<Flag> ScaleDownFlags(autoscaler::ScaleDownOptions& down) {
  return {
      {"scale-down-enabled", Switch(&down.enabled), "true", "Remove nodes that are not needed"},
      {"scale-down-unready-enabled", Switch(&down.unready_enabled), "true",
       "Remove nodes that are not ready too"},
      {"scale-down-utilization-threshold", Share(&down.utilization_threshold), "0.5",
       "A node may go if its pods request no more than this share of its cpu and memory"},
      {"scale-down-gpu-utilization-threshold", Share(&down.gpu_utilization_threshold), "0.5",
       "The same for a node's GPUs"},
      {"ignore-daemonsets-utilization", Switch(&down.ignore_daemon_set_utilization), "",
       "Leave DaemonSet pods out of utilisation"},
      {"ignore-mirror-pods-utilization", Switch(&down.ignore_mirror_pod_utilization), "",
       "Leave mirror pods out of utilisation"},
      {"scale-down-simulation-timeout", Duration(&down.timeout), "30s",
       "Time to look for nodes that are not needed"},
  };
}

std::vector<Flag> DrainFlags(autoscaler::DrainOptions& drain) {
  return {
      {"skip-nodes-with-system-pods", Switch(&drain.skip_system_pods), "true",
       "Keep nodes with kube-system pods that have no PodDisruptionBudget"},
      // Cluster Autoscaler's spelling.
      {"blocking-system-pod-distruption-timeout", Duration(&drain.system_pod_timeout), "1h",
       "Older kube-system pods keep no node"},
      {"skip-nodes-with-local-storage", Switch(&drain.skip_local_storage), "true",
       "Keep nodes with pods that use hostPath or emptyDir"},
      {"skip-nodes-with-custom-controller-pods", Switch(&drain.skip_custom_controllers), "true",
       "Keep nodes with pods whose owner is not a built-in kind"},
      {"min-replica-count", Integer(&drain.min_replica_count, 0), "0",
       "Keep nodes with pods of smaller ReplicaSets"},
  };
}

std::vector<Flag> ReplaceFlags(autoscaler::ReplaceOptions& replace) {
  return {
      {"replace-nodes", Switch(&replace.consolidate), "",
       "Swap nodes for cheaper ones, however busy they are"},
      {"replace-min-saving", Share(&replace.min_saving), "0.05",
       "The least share of their price that a swap must save"},
      {"single-node-consolidation-timeout", Duration(&replace.single_node_timeout), "3m",
       "Time to look for swaps of one node"},
      {"multi-node-consolidation-timeout", Duration(&replace.multi_node_timeout), "1m",
       "Time to look for swaps of several nodes"},
      {"roll-nodes", NodeSelector(&replace.roll), "",
       "Replace each matching node with a new one of its group, such as image=old"},
      {"terminate-before-launch", Switch(&replace.terminate_before_launch), "",
       "Drain first where a hard limit leaves no room to launch first"},
  };
}

std::vector<Flag> PodFlags(autoscaler::PlanOptions& plan) {
  return {
      {"expendable-pods-priority-cutoff", Integer(&plan.expendable_priority_cutoff), "-10",
       "Pods of lower priority take no room and cause no growth"},
      {"new-pod-scale-up-delay", Duration(&plan.scale_up.new_pod_delay), "0s",
       "Younger pods cause no growth"},
      {"allowed-scheduler-names", CommaList("LIST", &plan.allowed_schedulers), "",
       "Grow for no other scheduler's pods, and leave their nodes alone"},
      {"max-nodes-per-scaleup", NodeCap(&plan.scale_up.max_nodes), "",
       "The most nodes that one scale-up adds"},
      {"scale-up-from-zero", Switch(&plan.scale_up.from_zero), "true",
       "Grow a cluster that has no ready node"},
  };
}

std::vector<Flag> NodeFlags(Settings& settings) {
  autoscaler::TaintOptions& taints = settings.loop.plan.taints;
  return {
      {"startup-taint", Repeated("KEY", &taints.startup_keys), "",
       "A taint that says a node is still starting"},
      {"ignore-taint", Repeated("KEY", &taints.startup_keys), "", "--startup-taint's older name"},
      {"startup-taint-prefix", Repeated("PREFIX", &taints.startup_prefixes), "",
       "The same for every key with this prefix"},
      {"status-taint", Repeated("KEY", &taints.status_keys), "",
       "A taint that a new node would not have"},
      {"max-node-startup-time", Duration(&settings.loop.plan.max_node_startup_time), "15m",
       "Plan as if a younger node that is not ready will be"},
      {"scale-from-unschedulable", Switch(&settings.loop.scale_from_unschedulable), "",
       "Take new nodes to be schedulable though their model is cordoned"},
  };
}

}  // namespace

std::vector<Flag> HonouredFlags(Settings& settings) {
  autoscaler::PlanOptions& plan = settings.loop.plan;
  std::vector<Section> sections = {
      {kInputAndOutput, kAll, InputFlags(settings)},
      {"Checking", kCheckProvider, CheckFlags(settings)},
      {"Time", kPlan | kSimulate | kRun | kCheckProvider, TimeFlags(settings)},
      {"Limits", kDeciding, LimitFlags(plan)},
      {"Choosing groups", kDeciding, ChoiceFlags(settings)},
      {"Balancing", kDeciding, BalanceFlags(plan.scale_up.balance)},
      {"Removing nodes", kDeciding, ScaleDownFlags(plan.scale_down)},
      {"Draining", kDeciding, DrainFlags(plan.drain)},
      {"Replacing nodes", kDeciding, ReplaceFlags(plan.replace)},
      {"Pending pods", kDeciding, PodFlags(plan)},
      {"New nodes", kDeciding, NodeFlags(settings)}};
  for (Section& section : LoopSections(settings.loop)) sections.push_back(std::move(section));
  for (Section& section : LiveSections(settings)) sections.push_back(std::move(section));
  return Flatten(std::move(sections));
}

std::vector<Flag> Flatten(std::vector<Section> sections) {
  std::vector<Flag> all;
  for (Section& section : sections) {
    for (Flag& flag : section.flags) {
      flag.section = section.heading;
      if (flag.commands == 0) flag.commands = section.commands;
      all.push_back(std::move(flag));
    }
  }
  return all;
}

}  // namespace plimsoll::cli

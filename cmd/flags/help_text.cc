#include "cmd/flags/help_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace plimsoll::cli {
namespace {

constexpr CommandInfo kCommands[] = {
    {kQuota, "quota", "Print every CapacityQuota, or those named, with its usage.", R"(Examples:
  # Usage in a dump of the cluster
  kubectl get nodes,capacityquotas -o json | plimsoll quota -f -

  # One quota of the cluster that kubectl would read
  plimsoll quota gpus

  # Try a quota before creating it, leaving out the surge nodes of an upgrade
  plimsoll quota -f cluster.json -f new-quota.yaml --quota-exclude-nodes=upgrade=surge)",
     "Only these quotas"},
    {kPlan, "plan", "Decide what to add, remove and replace. Changes nothing without --apply.",
     R"(Examples:
  # Plan for a dump of the cluster
  plimsoll plan -f cluster.json -f groups.yaml

  # What would this Deployment cost?
  plimsoll plan -f cluster.json -f groups.yaml -f deployment.yaml

  # And this upgrade of a chart?
  helm template web ./chart | plimsoll plan -f cluster.json -f groups.yaml -f - -n shop

  # What could be saved by swapping nodes for cheaper ones?
  plimsoll plan -f cluster.json -f groups.yaml --replace-nodes

  # Upgrade the nodes that run the old image
  plimsoll plan -f cluster.json -f groups.yaml --roll-nodes=image=old

  # Take the groups from a gRPC plugin, and grow them
  plimsoll plan -f cluster.json --cloud-config=plugin.yaml --apply)"},
    {kExplain, "explain", "Say where a pod or a workload fits and why not, or what keeps a node.",
     R"(Examples:
  # Why is this pod pending?
  plimsoll explain shop/web-3 -f cluster.json -f groups.yaml

  # And this Deployment's pods?
  plimsoll explain deploy/web -n shop -f cluster.json -f groups.yaml

  # Why is this node still here?
  plimsoll explain --node n5 -f cluster.json -f groups.yaml

  # The verdict of every node
  plimsoll explain shop/web-3 -f cluster.json -o json | jq .nodes)",
     "A pending pod or a workload: [KIND/][NAMESPACE/]NAME"},
    {kRun, "run", "Be the cluster's autoscaler: watch the API server, resize node groups.",
     R"(Examples:
  # In a pod, in Cluster Autoscaler's place
  plimsoll run --cloud-provider=externalgrpc --cloud-config=/config/cloud-config

  # Scale a Cluster API cluster
  plimsoll run --cloud-provider=clusterapi --node-group-auto-discovery=clusterapi:clusterName=prod

  # Say what the plugin cannot, such as the zones that a group spans
  plimsoll run --cloud-config=/config/cloud-config -f /config/node-groups.yaml

  # Shadow another autoscaler: decide and log, but change nothing
  plimsoll run --kubeconfig=admin.conf --cloud-config=plugin.yaml --dry-run)"},
    {kSimulate, "simulate", "Run the control loop over virtual time, against a simulated cloud.",
     R"(Examples:
  # A day in the life of the cluster, with charts
  plimsoll simulate -f cluster.json -f groups.yaml -f scenario.yaml --report day.html

  # What would this quota cost, in money and in waiting?
  plimsoll simulate -f cluster.json -f groups.yaml -f scenario.yaml -f new-quota.yaml

  # And this flag?
  plimsoll simulate -f cluster.json -f groups.yaml -f scenario.yaml --scale-down-unneeded-time=1h)"},
    {kCheckProvider, "check-provider",
     "Test a gRPC plugin against the protocol. Read-only without --exercise-group.",
     R"(Examples:
  # Where does this plugin depart from the protocol, and what does that cost?
  plimsoll check-provider --cloud-config=plugin.yaml

  # Also hold its instances against the cluster's Nodes
  kubectl get nodes -o json | plimsoll check-provider --cloud-config=plugin.yaml -f -

  # Also add machines to a group, and delete them again
  plimsoll check-provider --cloud-config=plugin.yaml --exercise-group=test-pool

Exit status: 0 no errors; 1 errors, no plugin, or machines left over; 2 bad flags or input.)"},
};

constexpr char kFooter[] = R"(Examples:
  kubectl get nodes,pods,ds,deploy,rs,sts,pdb,pv,pvc,sc,capacityquotas -A -o json > cluster.json
  plimsoll quota -f cluster.json
  plimsoll plan -f cluster.json -f groups.yaml
  plimsoll explain shop/web-3 -f cluster.json -f groups.yaml
  plimsoll simulate -f cluster.json -f groups.yaml -f scenario.yaml --report day.html
  plimsoll check-provider --cloud-config=plugin.yaml

"plimsoll COMMAND --help" lists a command's flags. Cluster Autoscaler's other flags are accepted.
Exit status: 0 done; 1 a plugin or the output failed; 2 bad flags or input.)";

}  // namespace

absl::Span<const CommandInfo> Commands() { return kCommands; }

HelpPage Overview() {
  HelpPage page{.program = "plimsoll",
                .header = "Plimsoll plans a Kubernetes cluster's nodes within its CapacityQuotas.",
                .footer = kFooter,
                .lists_help = true};
  for (const CommandInfo& info : kCommands) page.commands.emplace_back(info.name, info.summary);
  return page;
}

HelpPage CommandHelp(const CommandInfo& info, const std::string& program, std::vector<Flag> flags) {
  std::erase_if(flags, [&](const Flag& flag) { return (flag.commands & info.command) == 0; });
  const std::string in_examples = absl::StrCat("plimsoll ", info.name);
  return {.program = program,
          .header = info.summary,
          .footer = absl::StrReplaceAll(info.examples, {{in_examples, program}}),
          .flags = std::move(flags),
          .operand = info.operand,
          .operand_repeats = info.command == kQuota};
}

}  // namespace plimsoll::cli

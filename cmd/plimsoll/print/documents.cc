#include "cmd/plimsoll/print/documents.h"

#include "cmd/plimsoll/print/prices.h"

namespace plimsoll::cli {
namespace {

void WriteScaleUps(DocumentWriter& out, const char* key,
                   const std::vector<autoscaler::ScaleUp>& scale_ups) {
  out.BeginList(key);
  for (const autoscaler::ScaleUp& up : scale_ups) {
    out.BeginMap();
    out.String("nodeGroup", up.node_group);
    out.Integer("delta", up.delta);
    out.End();
  }
  out.End();
}

void WritePlacements(DocumentWriter& out, const std::vector<autoscaler::Placement>& placements) {
  out.BeginList("placements");
  for (const autoscaler::Placement& placement : placements) {
    out.BeginMap();
    out.String("pod", placement.pod);
    if (placement.node.empty()) {
      out.String("nodeGroup", placement.node_group);
      out.Integer("newNode", placement.new_node);
    } else {
      out.String("node", placement.node);
    }
    if (!placement.from_node.empty()) out.String("from", placement.from_node);
    out.End();
  }
  out.End();
}

void WriteLimit(DocumentWriter& out, const std::optional<quota::Refusal>& limit) {
  if (!limit) return;
  if (!limit->quota.empty()) out.String("quota", limit->quota);
  out.String("resource", limit->resource);
  out.String("limit", limit->limit.ToString());
  out.String("used", limit->used.ToString());
  out.String("needed", limit->needed.ToString());
}

void WriteReason(DocumentWriter& out, const autoscaler::Reason& reason) {
  out.BeginMap();
  if (!reason.node_group.empty()) out.String("nodeGroup", reason.node_group);
  out.String("code", reason.code);
  WriteLimit(out, reason.limit);
  out.String("message", reason.message);
  out.End();
}

// Writes each item as a map whose fields come from `write`.
template <typename T>
void WriteList(DocumentWriter& out, const char* key, const std::vector<T>& items,
               void (*write)(DocumentWriter&, const T&)) {
  out.BeginList(key);
  for (const T& item : items) {
    out.BeginMap();
    write(out, item);
    out.End();
  }
  out.End();
}

void WriteScaleDown(DocumentWriter& out, const autoscaler::ScaleDown& down) {
  out.String("node", down.node);
  out.String("nodeGroup", down.node_group);
}

void WriteReplacement(DocumentWriter& out, const autoscaler::Replacement& replacement) {
  out.BeginList("remove");
  for (const std::string& node : replacement.remove) out.String("", node);
  out.End();
  WriteScaleUps(out, "add", replacement.add);
  const bool launches_first = replacement.order == autoscaler::Replacement::Order::kLaunchFirst;
  out.String("order", launches_first ? "LaunchFirst" : "TerminateFirst");
}

void WriteKept(DocumentWriter& out, const autoscaler::Kept& kept) {
  out.String("node", kept.node);
  out.String("code", kept.code);
  if (!kept.pod.empty()) out.String("pod", kept.pod);
  if (!kept.budget.empty()) out.String("budget", kept.budget);
  WriteLimit(out, kept.limit);
  out.String("message", kept.message);
}

void WriteLeftOut(DocumentWriter& out, const autoscaler::LeftOut& left_out) {
  out.String("object", left_out.object);
  out.String("message", left_out.message);
}

void WriteQuotaChange(DocumentWriter& out, const QuotaChange& change) {
  out.String("quota", change.quota);
  out.String("resource", change.resource);
  out.String("before", change.usage.before.ToString());
  out.String("after", change.usage.after.ToString());
  if (change.soft) out.String("soft", change.soft->ToString());
  if (change.hard) out.String("hard", change.hard->ToString());
}

void WriteDifference(DocumentWriter& out, const Difference& difference) {
  out.BeginMap("nodes");
  out.Integer("before", difference.nodes.before);
  out.Integer("after", difference.nodes.after);
  out.End();
  if (difference.price_per_hour) {
    out.BeginMap("pricePerHour");
    out.Number("before", difference.price_per_hour->before);
    out.Number("after", difference.price_per_hour->after);
    out.End();
  }
  WriteList(out, "quotas", difference.quotas, WriteQuotaChange);
}

void WriteUnschedulable(DocumentWriter& out, const std::vector<autoscaler::Unschedulable>& all) {
  out.BeginList("unschedulable");
  for (const autoscaler::Unschedulable& stuck : all) {
    for (const std::string& pod : stuck.pods) {
      out.BeginMap();
      out.String("pod", pod);
      out.BeginList("reasons");
      for (const autoscaler::Reason& reason : stuck.reasons) WriteReason(out, reason);
      out.End();
      out.End();
    }
  }
  out.End();
}

void WriteVerdicts(DocumentWriter& out, const char* key, const char* name_key,
                   const std::vector<autoscaler::Verdict>& verdicts) {
  out.BeginList(key);
  for (const autoscaler::Verdict& verdict : verdicts) {
    out.BeginMap();
    out.String(name_key, verdict.name);
    out.Bool("fits", verdict.fits);
    if (!verdict.code.empty()) out.String("code", verdict.code);
    if (!verdict.message.empty()) out.String("message", verdict.message);
    out.End();
  }
  out.End();
}

const char* OutcomeCode(autoscaler::ApplyOutcome outcome) {
  switch (outcome) {
    case autoscaler::ApplyOutcome::kGrew:
      return "Grew";
    case autoscaler::ApplyOutcome::kGrewInPart:
      return "GrewInPart";
    case autoscaler::ApplyOutcome::kNotGrown:
      return "NotGrown";
    case autoscaler::ApplyOutcome::kNotTried:
      return "NotTried";
    case autoscaler::ApplyOutcome::kUnknown:
      break;
  }
  return "Unknown";
}

}  // namespace

void WriteKind(DocumentWriter& out, const char* kind) {
  out.String("apiVersion", "plimsoll/v1");
  out.String("kind", kind);
}

void WritePlan(DocumentWriter& out, const autoscaler::Plan& plan,
               const autoscaler::ClusterState& state, const Difference& difference,
               const Timings& timings) {
  WriteKind(out, "Plan");
  WriteScaleUps(out, "scaleUps", plan.scale_ups);
  WriteList(out, "scaleDowns", plan.scale_downs, WriteScaleDown);
  WriteList(out, "replacements", plan.replacements, WriteReplacement);
  WritePlacements(out, plan.placements);
  WriteUnschedulable(out, plan.unschedulable);
  WriteList(out, "kept", plan.kept, WriteKept);
  WriteList(out, "leftOut", plan.left_out, WriteLeftOut);
  out.Bool("truncated", plan.truncated);
  if (plan.price_lower_bound) out.Number("priceLowerBound", *plan.price_lower_bound);
  if (const std::optional<double> saving = Prices(state).Saving(plan)) {
    out.Number("savingPerHour", *saving);
    out.Number("savingPerMonth", *saving * kHoursPerMonth);
  }
  WriteDifference(out, difference);
  out.BeginMap("timings");
  out.Number("loadSeconds", absl::ToDoubleSeconds(timings.load));
  out.Number("decideSeconds", absl::ToDoubleSeconds(timings.decide));
  out.End();
}

void WriteApplied(DocumentWriter& out, const autoscaler::ApplyReport& report) {
  out.BeginList("applied");
  for (const autoscaler::AppliedScaleUp& up : report.scale_ups) {
    out.BeginMap();
    out.String("nodeGroup", up.node_group);
    out.Integer("delta", up.delta);
    out.String("outcome", OutcomeCode(up.outcome));
    if (up.target_before) out.Integer("targetBefore", *up.target_before);
    if (up.target_after) out.Integer("targetAfter", *up.target_after);
    if (!up.error.ok()) out.String("message", std::string(up.error.message()));
    out.End();
  }
  out.End();
}

void WriteExplanation(DocumentWriter& out, const ExplainTarget& target,
                      const autoscaler::PodExplanation& explanation) {
  WriteKind(out, "Explanation");
  if (!target.workload.empty()) {
    out.String("workload", target.workload);
    out.Integer("pods", target.pods);
    out.Integer("pendingPods", target.pending);
  }
  out.String("pod", target.pod);
  WriteResources(out, "requests", explanation.requests);
  WriteVerdicts(out, "nodes", "node", explanation.nodes);
  WriteVerdicts(out, "nodeGroups", "nodeGroup", explanation.node_groups);
}

void WriteNodeExplanation(DocumentWriter& out, const std::string& node,
                          const autoscaler::NodeExplanation& explanation) {
  WriteKind(out, "Explanation");
  if (explanation.kept) {
    WriteKept(out, *explanation.kept);
  } else {
    out.String("node", node);
  }
  if (!explanation.node_group.empty()) out.String("nodeGroup", explanation.node_group);
  out.Bool("removable", !explanation.kept);
  out.Number("utilization", explanation.utilization);
  out.Number("threshold", explanation.threshold);
  if (explanation.replacement) {
    out.BeginMap("replacement");
    WriteReplacement(out, *explanation.replacement);
    out.End();
  }
  WritePlacements(out, explanation.moves);
}

void WriteSimulation(DocumentWriter& out, const autoscaler::SimulationResult& result) {
  WriteKind(out, "Simulation");
  out.Number("cost", result.cost);
  out.Integer("nodesAdded", result.nodes_added);
  out.Integer("nodesRemoved", result.nodes_removed);
  out.Integer("evictions", result.evictions);
  out.Integer("pendingAtEnd", result.pending_at_end);
  out.BeginMap("podWaitSeconds");
  out.Integer("p50", result.wait_p50_seconds);
  out.Integer("p99", result.wait_p99_seconds);
  out.Integer("max", result.wait_max_seconds);
  out.End();
  out.BeginMap("faults");
  out.Integer("failedCall", result.faults.failed_call);
  out.Integer("lostAnswer", result.faults.lost_answer);
  out.Integer("lateEffect", result.faults.late_effect);
  out.Integer("failedBoot", result.faults.failed_boot);
  out.Integer("restart", result.faults.restart);
  out.Integer("errorAfterEffect", result.faults.error_after_effect);
  out.Integer("oddVariant", result.faults.odd_variant);
  out.End();
  out.BeginList("timeline");
  for (const autoscaler::SimulationResult::Moment& moment : result.timeline) {
    out.BeginMap();
    out.Integer("seconds", moment.seconds);
    out.Integer("pending", moment.pending);
    out.BeginMap("instances");
    for (size_t i = 0; i < result.groups.size(); ++i)
      out.Integer(result.groups[i], moment.instances[i]);
    out.End();
    out.End();
  }
  out.End();
}

void WriteResources(DocumentWriter& out, const char* key, const kube::ResourceList& resources) {
  out.BeginMap(key);
  for (const auto& [name, amount] : resources) out.String(name, amount.ToString());
  out.End();
}

}  // namespace plimsoll::cli

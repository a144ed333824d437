#include "cmd/plimsoll/print/documents.h"

namespace plimsoll::cli {
namespace {

void WriteKind(DocumentWriter& out, const char* kind) {
  out.String("apiVersion", "plimsoll/v1");
  out.String("kind", kind);
}

void WriteEmptyList(DocumentWriter& out, const char* key) {
  out.BeginList(key);
  out.End();
}

void WriteScaleUps(DocumentWriter& out, const std::vector<autoscaler::ScaleUp>& scale_ups) {
  out.BeginList("scaleUps");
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
    out.End();
  }
  out.End();
}

void WriteReason(DocumentWriter& out, const autoscaler::Reason& reason) {
  out.BeginMap();
  if (!reason.node_group.empty()) out.String("nodeGroup", reason.node_group);
  out.String("code", reason.code);
  if (reason.limit) {
    if (!reason.limit->quota.empty()) out.String("quota", reason.limit->quota);
    out.String("resource", reason.limit->resource);
    out.String("limit", reason.limit->limit.ToString());
    out.String("used", reason.limit->used.ToString());
    out.String("needed", reason.limit->needed.ToString());
  }
  out.String("message", reason.message);
  out.End();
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

void WritePlan(DocumentWriter& out, const autoscaler::Plan& plan, const Timings& timings) {
  WriteKind(out, "Plan");
  WriteScaleUps(out, plan.scale_ups);
  WriteEmptyList(out, "scaleDowns");
  WriteEmptyList(out, "replacements");
  WritePlacements(out, plan.placements);
  WriteUnschedulable(out, plan.unschedulable);
  WriteEmptyList(out, "kept");
  out.Bool("truncated", false);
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

void WriteExplanation(DocumentWriter& out, const std::string& pod,
                      const autoscaler::PodExplanation& explanation) {
  WriteKind(out, "Explanation");
  out.String("pod", pod);
  WriteResources(out, "requests", explanation.requests);
  WriteVerdicts(out, "nodes", "node", explanation.nodes);
  WriteVerdicts(out, "nodeGroups", "nodeGroup", explanation.node_groups);
}

void WriteResources(DocumentWriter& out, const char* key, const kube::ResourceList& resources) {
  out.BeginMap(key);
  for (const auto& [name, amount] : resources) out.String(name, amount.ToString());
  out.End();
}

}  // namespace plimsoll::cli

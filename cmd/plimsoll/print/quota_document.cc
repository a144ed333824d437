#include <optional>
#include <string>

#include "absl/time/time.h"
#include "cmd/plimsoll/print/documents.h"

namespace plimsoll::cli {
namespace {

using kube::Requirement;

void WriteTime(DocumentWriter& out, const char* key, const std::optional<absl::Time>& time) {
  if (time) out.String(key, absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", *time, absl::UTCTimeZone()));
}

void WriteLabels(DocumentWriter& out, const char* key, const kube::Labels& labels) {
  if (labels.empty()) return;
  out.BeginMap(key);
  for (const auto& [name, value] : labels) out.String(name, value);
  out.End();
}

void WriteMetadata(DocumentWriter& out, const kube::ObjectMeta& meta) {
  out.BeginMap("metadata");
  out.String("name", meta.name);
  if (!meta.uid.empty()) out.String("uid", meta.uid);
  if (meta.generation != 0) out.Integer("generation", meta.generation);
  WriteTime(out, "creationTimestamp", meta.created);
  WriteTime(out, "deletionTimestamp", meta.deleted);
  WriteLabels(out, "labels", meta.labels);
  WriteLabels(out, "annotations", meta.annotations);
  out.End();
}

void WriteExpression(DocumentWriter& out, const Requirement& requirement) {
  static constexpr const char* kOperators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  out.BeginMap();
  out.String("key", requirement.key);
  out.String("operator", kOperators[static_cast<size_t>(requirement.op)]);
  if (!requirement.values.empty()) {
    out.BeginList("values");
    for (const std::string& value : requirement.values) out.String({}, value);
    out.End();
  }
  out.End();
}

void WriteSelector(DocumentWriter& out, const kube::Selector& selector) {
  if (selector.requirements.empty()) return;
  kube::Labels labels;
  std::vector<const Requirement*> expressions;
  for (const Requirement& each : selector.requirements) {
    const bool is_equality = each.op == Requirement::Operator::kIn && each.values.size() == 1;
    if (!is_equality || !labels.emplace(each.key, each.values[0]).second) {
      expressions.push_back(&each);
    }
  }
  out.BeginMap("selector");
  WriteLabels(out, "matchLabels", labels);
  if (!expressions.empty()) {
    out.BeginList("matchExpressions");
    for (const Requirement* expression : expressions) WriteExpression(out, *expression);
    out.End();
  }
  out.End();
}

// Writes `KEY: {resources: ...}`.
void WriteNested(DocumentWriter& out, const char* key, const kube::ResourceList& resources) {
  out.BeginMap(key);
  WriteResources(out, "resources", resources);
  out.End();
}

void WriteSpec(DocumentWriter& out, const kube::CapacityQuota& quota) {
  out.BeginMap("spec");
  WriteSelector(out, quota.selector);
  if (quota.hard.empty()) {
    WriteNested(out, "limits", quota.soft);  // The form that upstream's CRD takes too.
  } else {
    out.BeginMap("limits");
    if (!quota.soft.empty()) WriteNested(out, "soft", quota.soft);
    WriteNested(out, "hard", quota.hard);
    out.End();
  }
  out.End();
}

void WriteStatus(DocumentWriter& out, const kube::CapacityQuota::Status& status) {
  out.BeginMap("status");
  WriteNested(out, "used", status.used);
  if (!status.upcoming.empty()) WriteNested(out, "upcoming", status.upcoming);
  out.BeginList("conditions");
  for (const kube::Condition& condition : status.conditions) {
    out.BeginMap();
    out.String("type", condition.type);
    out.String("status", condition.status);
    out.String("reason", condition.reason);
    out.String("message", condition.message);
    WriteTime(out, "lastTransitionTime", condition.last_transition);
    if (condition.observed_generation != 0) {
      out.Integer("observedGeneration", condition.observed_generation);
    }
    out.End();
  }
  out.End();
  out.End();
}

}  // namespace

void WriteQuotas(DocumentWriter& out, const std::vector<kube::CapacityQuota>& quotas) {
  out.String("apiVersion", "v1");
  out.String("kind", "List");
  out.BeginList("items");
  for (const kube::CapacityQuota& quota : quotas) {
    out.BeginMap();
    out.String("apiVersion", quota.api_version);
    out.String("kind", "CapacityQuota");
    WriteMetadata(out, quota.meta);
    WriteSpec(out, quota);
    WriteStatus(out, quota.status);
    out.End();
  }
  out.End();
}

}  // namespace plimsoll::cli

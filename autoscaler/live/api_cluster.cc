#include "autoscaler/live/api_cluster.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "kube/client/encode.h"
#include "kube/client/update.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using nlohmann::json;

constexpr char kLedgerAnnotation[] = "plimsoll/ledger";
constexpr absl::Duration kWriteTimeout = absl::Seconds(10);

absl::Status NotLeading() { return absl::AbortedError("this process no longer leads"); }

void Apply(const NodeEdit& edit, json& spec) {
  const json before = spec.value("taints", json::array());
  json taints = json::array();
  for (const json& taint : before) {
    if (!absl::c_linear_search(edit.remove_taints, taint.value("key", ""))) taints.push_back(taint);
  }
  for (const kube::Taint& taint : edit.add_taints) {
    if (std::any_of(taints.begin(), taints.end(),
                    [&](const json& had) { return had.value("key", "") == taint.key; }))
      continue;
    taints.push_back(kube::EncodeTaint(taint));
  }
  if (taints != before) spec["taints"] = std::move(taints);
  if (edit.unschedulable && *edit.unschedulable != spec.value("unschedulable", false))
    spec["unschedulable"] = *edit.unschedulable;
}

// With the uid, it fails on a new object of the same name.
kube::Call StatusPatch(const char* api_version, const char* resource, const kube::ObjectMeta& meta,
                       const std::vector<kube::Condition>& conditions, json status) {
  for (const kube::Condition& condition : conditions)
    status["conditions"].push_back(kube::EncodeCondition(condition));
  return {
      .method = "PATCH",
      .path = absl::StrCat("/apis/", api_version, "/namespaces/", kube::Escape(meta.namespace_name),
                           "/", resource, "/", kube::Escape(meta.name), "/status"),
      .body = kube::Dump({{"metadata", {{"uid", meta.uid}}}, {"status", std::move(status)}}),
      .content_type = "application/merge-patch+json",
      .timeout = kWriteTimeout};
}

kube::Call StatusPatch(const kube::ProvisioningRequest& request) {
  return StatusPatch(kube::kProvisioningApiVersion, "provisioningrequests", request.meta,
                     request.conditions, json::object());
}

kube::Call StatusPatch(const kube::CapacityBuffer& buffer) {
  const kube::CapacityBuffer::Status& status = buffer.status;
  const bool has_template = !status.pod_template.empty();
  return StatusPatch(
      kube::kBufferApiVersion, "capacitybuffers", buffer.meta, status.conditions,
      {{"provisioningStrategy", buffer.strategy},
       {"replicas", status.replicas ? json(*status.replicas) : json()},
       {"podTemplateRef", has_template ? json{{"name", status.pod_template}} : json()},
       {"podTemplateGeneration", has_template ? json(status.pod_template_generation) : json()}});
}

}  // namespace

ApiCluster::ApiCluster(kube::Client& client, kube::Lease& lease, const kube::Interest& interest,
                       kube::ClusterCache::Listeners listeners, std::function<void(Event)> record)
    : client_(client),
      lease_(lease),
      reads_quotas_(interest.quotas),
      record_(std::move(record)),
      nominator_(
          client, [&lease] { return lease.term() != 0; }, record_),
      cache_(client, interest, state_.objects, WithNominator(std::move(listeners))) {}

kube::ClusterCache::Listeners ApiCluster::WithNominator(kube::ClusterCache::Listeners listeners) {
  listeners.pods.put = [this, put = std::move(listeners.pods.put)](const kube::Pod& pod) {
    nominator_.See(pod);
    if (put) put(pod);
  };
  return listeners;
}

Cluster::Observation ApiCluster::Observe() {
  absl::Status fresh = cache_.Sync();
  return {&state_, cache_.revision(), std::move(fresh), &cache_.changes().pods,
          cache_.changes().major};
}

// Cluster Autoscaler's RBAC allows an update of a node, and no patch.
absl::Status ApiCluster::EditNode(const std::string& name, const NodeEdit& edit) {
  if (lease_.term() == 0) return NotLeading();
  return kube::Update(client_, "/api/v1/nodes", name, kWriteTimeout, [&](json& node) {
    Apply(edit, node["spec"]);
    return absl::OkStatus();
  });
}

absl::Status ApiCluster::Evict(const kube::Pod& pod, int64_t grace_seconds) {
  if (lease_.term() == 0) return NotLeading();
  const json eviction = {
      {"apiVersion", "policy/v1"},
      {"kind", "Eviction"},
      {"metadata", {{"name", pod.meta.name}, {"namespace", pod.meta.namespace_name}}},
      {"deleteOptions",
       {{"gracePeriodSeconds", grace_seconds}, {"preconditions", {{"uid", pod.meta.uid}}}}}};
  const absl::StatusOr<std::string> answer = client_.Send(
      {.method = "POST",
       .path = absl::StrCat("/api/v1/namespaces/", kube::Escape(pod.meta.namespace_name), "/pods/",
                            kube::Escape(pod.meta.name), "/eviction"),
       .body = eviction.dump(),
       .timeout = kWriteTimeout,
       .follows_retry_after = false});
  return absl::IsNotFound(answer.status()) ? absl::OkStatus() : answer.status();
}

absl::Status ApiCluster::Nominate(const kube::Pod& pod, const std::string& node) {
  if (lease_.term() == 0) return NotLeading();
  return WriteNomination(client_, kube::Lane::kUrgent, pod.meta, node,
                         [](const std::string& /*current*/) { return true; });
}

absl::Status ApiCluster::UpdateStatus(const StatusUpdate& object) {
  if (lease_.term() == 0) return NotLeading();
  const absl::Status status =
      client_.Send(std::visit([](const auto& each) { return StatusPatch(each); }, object)).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::string> ApiCluster::ReadLedger() {
  return lease_.ReadAnnotation(kLedgerAnnotation);
}

absl::Status ApiCluster::WriteLedger(const std::string& expected, const std::string& text) {
  // No watch tells of a CRD that has just been installed, and all growth is recorded here first.
  if (reads_quotas_ && !cache_.AnyQuotaServed()) {
    if (absl::Status none = kube::ConfirmNoQuotas(client_); !none.ok()) return none;
  }
  written_in_term_ = lease_.term();
  return lease_.SwapAnnotation(kLedgerAnnotation, expected, text, /*as_holder=*/true);
}

absl::Status ApiCluster::RestoreLedger(const std::string& expected, const std::string& text) {
  return lease_.SwapAnnotation(kLedgerAnnotation, expected, text, /*as_holder=*/false);
}

absl::Status ApiCluster::CheckLeading() {
  const uint64_t term = lease_.term();
  return term != 0 && term == written_in_term_ ? absl::OkStatus() : NotLeading();
}

}  // namespace plimsoll::autoscaler

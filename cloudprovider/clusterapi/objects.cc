#include "cloudprovider/clusterapi/objects.h"

#include "absl/strings/str_cat.h"
#include "kube/manifest/decode_parts.h"

namespace plimsoll::clusterapi {
namespace {

using kube::Field;

kube::ObjectMeta DecodeOwnedMeta(Field object) {
  kube::ObjectMeta meta = kube::DecodeNamespacedMeta(object);
  // Each of these is a copy of the whole object.
  meta.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  meta.annotations.erase("cluster.x-k8s.io/conversion-data");
  // Cluster API does not mark every owner as a controller.
  for (const Field owner : object["metadata"]["ownerReferences"].Items()) {
    const std::string_view kind = owner["kind"].Text();
    if (kind == kMachineDeployment || kind == kMachineSet || kind == kMachinePool)
      meta.controller = {std::string(kind), owner["name"].String()};
  }
  return meta;
}

MachineSpec DecodeMachineSpec(Field spec) {
  const Field infrastructure = spec["infrastructureRef"];
  ApiKind kind = {.group = infrastructure["apiGroup"].String(),
                  .kind = infrastructure["kind"].String()};
  const std::string api_version = infrastructure["apiVersion"].String();
  // Cluster API ignores the version too, which an upgrade changes in some references and not
  // others.
  if (kind.group.empty()) kind.group = api_version.substr(0, api_version.find('/'));
  const Field config = spec["bootstrap"]["configRef"]["name"];
  return {.infrastructure_kind = kind,
          .infrastructure = infrastructure["name"].String(),
          .bootstrap = (config ? config : spec["bootstrap"]["dataSecretName"]).String(),
          .version = spec["version"].String(),
          .failure_domain = spec["failureDomain"].String()};
}

std::string DecodeMaxSurge(Field spec) {
  const Field strategy =
      spec["rollout"]["strategy"] ? spec["rollout"]["strategy"] : spec["strategy"];
  if (strategy["type"].Text() == "OnDelete") return "0";
  const Field surge = strategy["rollingUpdate"]["maxSurge"];
  return surge ? std::string(surge.Text()) : "1";
}

}  // namespace

void Decode(Field object, Scalable& out) {
  const Field spec = object["spec"];
  const Field machine = spec["template"];
  out = {.meta = DecodeOwnedMeta(object),
         .kind = object["kind"].String(),
         .api_version = object["apiVersion"].String(),
         .cluster_name = spec["clusterName"].String(),
         .replicas = spec["replicas"].Int32(0),
         .status_replicas = object["status"]["replicas"].Int32(0).value_or(0),
         .selector = kube::DecodeSelector(spec["selector"]).value_or(kube::Selector()),
         .machine = DecodeMachineSpec(machine["spec"]),
         .machine_labels = kube::DecodeLabels(machine["metadata"]["labels"]),
         .rollouts_paused = spec["paused"].Bool(),
         .rollout_after =
             (spec["rolloutAfter"] ? spec["rolloutAfter"] : spec["rollout"]["after"]).Time(),
         .max_surge = DecodeMaxSurge(spec),
         .provider_ids = kube::DecodeStrings(spec["providerIDList"]),
         .failure_domains = kube::DecodeStrings(spec["failureDomains"])};
  out.paused = kube::IsConditionTrue(object["status"], "Paused") ||
               kube::IsConditionTrue(object["status"]["v1beta2"], "Paused");
  for (const Field taint : machine["spec"]["taints"].Items()) {
    if (const auto effect = kube::DecodeEffect(taint["effect"]))
      out.taints.push_back({taint["key"].String(), taint["value"].String(), *effect});
  }
}

void Decode(Field object, Machine& out) {
  const Field status = object["status"];
  const std::optional<Field> health = kube::FindCondition(status, "NodeHealthy");
  const std::string_view reason = health ? (*health)["reason"].Text() : "";
  out = {.meta = DecodeOwnedMeta(object),
         .api_version = object["apiVersion"].String(),
         .provider_id = object["spec"]["providerID"].String(),
         .node = status["nodeRef"]["name"].String(),
         .node_deleted = reason == "NodeDeleted" || reason == "NodeNotFound"};
  // A message alone is no failure: some providers set one and go on trying.
  const Field message = status["failureMessage"]
                            ? status["failureMessage"]
                            : status["deprecated"]["v1beta1"]["failureMessage"];
  if (message && status["phase"].Text() == "Failed") out.failure = message.String();
}

void Decode(Field object, Cluster& out) {
  out = {.meta = DecodeOwnedMeta(object), .paused = object["spec"]["paused"].Bool()};
  const Field workers = object["spec"]["topology"]["workers"];
  for (const auto& [kind, list] : {std::pair(kMachineDeployment, workers["machineDeployments"]),
                                   std::pair(kMachinePool, workers["machinePools"])}) {
    for (const Field worker : list.Items()) {
      if (worker["replicas"])
        out.fixed_replicas.insert(absl::StrCat(kind, "/", worker["name"].String()));
    }
  }
}

void Decode(Field object, InfrastructureTemplate& out) {
  const Field status = object["status"];
  out = {.meta = DecodeOwnedMeta(object),
         .capacity = kube::DecodeAmounts(status["capacity"]),
         .architecture = status["nodeInfo"]["architecture"].String(),
         .operating_system = status["nodeInfo"]["operatingSystem"].String()};
}

}  // namespace plimsoll::clusterapi

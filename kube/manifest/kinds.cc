#include "kube/manifest/kinds.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kube/manifest/decode.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/decode_scenario.h"
#include "kube/text.h"
#include "kube/well_known.h"
#include "kube/workload_pods.h"

namespace plimsoll::kube {
namespace {

constexpr std::string_view kOwnGroup = "plimsoll";
constexpr std::string_view kQuotaGroup = "autoscaling.x-k8s.io";
constexpr std::string_view kStorageGroup = "storage.k8s.io";
constexpr std::string_view kList = "List";

template <auto list, auto decode>
void AddTo(Field object, std::string_view /*kind*/, Inventory& all) {
  if constexpr (requires { all.*list; }) {
    (all.*list).push_back(decode(object));
  } else {
    (all.manifests.objects.*list).push_back(decode(object));
  }
}

void AddPod(Field object, std::string_view /*kind*/, Inventory& all) {
  const ObjectMeta& meta = all.manifests.objects.pods.emplace_back(DecodePod(object)).meta;
  if (all.pod_admissions.emplace_back(DecodeAdmissionRequest(object)).stored) return;
  for (PersistentVolumeClaim& claim : DecodeEphemeralClaims(object, meta.namespace_name)) {
    all.ephemeral_claims.push_back(MakeEphemeralClaim(std::move(claim), meta.name));
  }
}

void AddWorkload(Field object, std::string_view kind, Inventory& all) {
  const Field spec = object["spec"];
  all.manifests.objects.workloads.push_back(DecodeWorkload(object, kind));
  all.workload_sources.push_back({DecodeAdmissionRequest(spec["template"]),
                                  spec[kind == "Job" ? "parallelism" : "replicas"].Location()});
}

void AddConfigMap(Field object, std::string_view /*kind*/, Inventory& all) {
  if (object["metadata"]["name"].Text() != kPriorityExpanderConfigMap) return;
  all.manifests.objects.config_maps.push_back(DecodeConfigMap(object));
}

void AddNodeGroup(Field object, std::string_view /*kind*/, Inventory& all) {
  all.manifests.node_groups.push_back(DecodeNodeGroup(object));
}

struct Kind {
  std::string_view name;
  std::string_view group;
  void (*add)(Field, std::string_view, Inventory&);
};

constexpr auto kKinds = std::to_array<Kind>({
    {"Pod", "", AddPod},
    {"Node", "", AddTo<&Objects::nodes, DecodeNode>},
    {"CapacityQuota", kQuotaGroup, AddTo<&Objects::quotas, DecodeQuota>},
    {"NodeGroup", kOwnGroup, AddNodeGroup},
    {"Scenario", kOwnGroup, AddTo<&Inventory::scenarios, DecodeScenario>},
    {"Deployment", "apps", AddWorkload},
    {"ReplicaSet", "apps", AddWorkload},
    {"StatefulSet", "apps", AddWorkload},
    {"DaemonSet", "apps", AddWorkload},
    {"ReplicationController", "", AddWorkload},
    {"Job", "batch", AddWorkload},
    {"PodDisruptionBudget", "policy", AddTo<&Objects::budgets, DecodeBudget>},
    {"PersistentVolume", "", AddTo<&Objects::volumes, DecodeVolume>},
    {"PersistentVolumeClaim", "", AddTo<&Objects::claims, DecodeClaim>},
    {"StorageClass", kStorageGroup, AddTo<&Objects::storage_classes, DecodeStorageClass>},
    {"CSINode", kStorageGroup, AddTo<&Objects::csi_nodes, DecodeCsiNode>},
    {"CSIDriver", kStorageGroup, AddTo<&Objects::csi_drivers, DecodeCsiDriver>},
    {"VolumeAttachment", kStorageGroup,
     AddTo<&Objects::volume_attachments, DecodeVolumeAttachment>},
    {"Namespace", "", AddTo<&Objects::namespaces, DecodeNamespace>},
    {"ConfigMap", "", AddConfigMap},
    {"PriorityClass", "scheduling.k8s.io",
     AddTo<&Inventory::priority_classes, DecodePriorityClass>},
    {"RuntimeClass", "node.k8s.io", AddTo<&Inventory::runtime_classes, DecodeRuntimeClass>},
    {"LimitRange", "", AddTo<&Inventory::limit_ranges, DecodeLimitRange>},
});

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

bool IsOurs(std::string_view group) { return group == kOwnGroup || group == kQuotaGroup; }

// A custom resource may share a kind's name, as Longhorn's Node does. Its group has a dot.
bool IsAnotherProjects(std::string_view group, const Kind& kind) {
  return group != kind.group && group.find('.') != std::string_view::npos &&
         !group.starts_with(kOwnGroup) && NearestWord(group, {kind.group, kQuotaGroup}).empty();
}

void CheckVersion(Field object, std::string_view api_version, const Kind& kind) {
  const bool own = kind.group == kOwnGroup;
  const std::string_view current = own ? "plimsoll/v1" : "autoscaling.x-k8s.io/v1beta1";
  if (api_version.empty() || api_version == current) return;
  if (!own && api_version == "autoscaling.x-k8s.io/v1alpha1") return;
  object["apiVersion"].Invalid(Quote(api_version) + " has no such kind" + DidYouMean(current));
}

// An error in our own groups, where the object was surely meant for us, and otherwise a warning.
void ReportNearMiss(Field object, TypeMeta type, Inventory& all) {
  const std::string_view group = GroupOf(type.api_version);
  std::vector<std::string_view> candidates;
  for (const Kind& kind : kKinds) {
    if (IsOurs(group) ? IsOurs(kind.group) : !IsAnotherProjects(group, kind)) {
      candidates.push_back(kind.name);
    }
  }
  const std::string_view nearest = NearestWord(type.kind, candidates);
  const std::string unknown = "unknown kind " + Quote(type.kind);
  if (nearest.empty()) {
    if (group == kOwnGroup) object["kind"].Invalid(unknown + DidYouMean("NodeGroup"));
  } else if (IsOurs(group)) {
    object["kind"].Invalid(unknown + DidYouMean(nearest));
  } else {
    all.manifests.warnings.push_back(object.Location() + ": skipped " + unknown +
                                     DidYouMean(nearest));
  }
}

}  // namespace

std::optional<TypeMeta> ItemType(Field object) {
  std::string_view kind = object["kind"].Text();
  if (!kind.ends_with(kList)) return std::nullopt;
  kind.remove_suffix(kList.size());
  return kind.empty() ? TypeMeta{} : TypeMeta{object["apiVersion"].Text(), kind};
}

void AddObject(Field object, TypeMeta default_type, Inventory& inventory) {
  const bool bare_list = object.IsList();
  if (const std::optional<TypeMeta> item_type = bare_list ? default_type : ItemType(object)) {
    (bare_list ? object : object["items"]).ForEachObject([&](Field item) {
      AddObject(item, *item_type, inventory);
    });
    return;
  }
  if (object.Members().empty()) return;
  TypeMeta type{object["apiVersion"].Text(), object["kind"].Text()};
  if (type.api_version.empty()) type.api_version = default_type.api_version;
  if (type.kind.empty()) type.kind = default_type.kind;
  if (type.kind.empty()) {
    object.MarkAsObject("object");
    object.RejectMisspelt({"kind"});
    object["kind"].Required();
    return;
  }

  object.MarkAsObject(type.kind);
  const auto* kind = std::find_if(kKinds.begin(), kKinds.end(),
                                  [&](const Kind& known) { return known.name == type.kind; });
  if (kind == kKinds.end()) return ReportNearMiss(object, type, inventory);
  if (IsAnotherProjects(GroupOf(type.api_version), *kind)) return;
  if (IsOurs(kind->group)) CheckVersion(object, type.api_version, *kind);
  kind->add(object, kind->name, inventory);
}

}  // namespace plimsoll::kube

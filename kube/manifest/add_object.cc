#include "kube/manifest/add_object.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"
#include "kube/manifest/last_applied.h"
#include "kube/manifest/uncounted.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

constexpr std::string_view kList = "List";

void Warn(Field field, const std::string& message, ObjectSet& all) {
  all.manifests.warnings.push_back(field.Location() + ": " + message);
}

// Puts a decoded object in its list. The overloads are for kinds that need more.
template <typename T>
void Add(T&& decoded, Field /*object*/, std::vector<T>& list, ObjectSet& /*all*/) {
  list.push_back(std::forward<T>(decoded));
}

void Add(Pod&& pod, Field object, std::vector<Pod>& pods, ObjectSet& all) {
  const ObjectMeta& meta = pods.emplace_back(std::move(pod)).meta;
  AdmissionRequest& request = all.pod_admissions.emplace_back(DecodeAdmissionRequest(object));
  if (!request.stored)
    request.ephemeral_claims = DecodeEphemeralClaims(object, meta.namespace_name);
}

void Add(Workload&& workload, Field object, std::vector<Workload>& workloads, ObjectSet& all) {
  all.workload_sources.push_back(DecodeWorkloadSource(object, workload.kind));
  workloads.push_back(std::move(workload));
}

void Add(PodTemplate&& decoded, Field object, std::vector<PodTemplate>& templates, ObjectSet& all) {
  all.template_admissions.push_back(DecodeAdmissionRequest(object["template"]));
  templates.push_back(std::move(decoded));
}

void Add(CapacityQuota&& quota, Field object, std::vector<CapacityQuota>& quotas, ObjectSet& all) {
  LastApplied applied = ReadLastApplied(object, std::move(quota));
  if (applied.quota.problem.empty()) applied.quota.problem = applied.unknown_field;
  if (applied.adds_limits || applied.adds_price_or_scope || applied.adds_devices)
    Warn(object, kEnforcedAsLastApplied, all);
  if (!applied.quota.problem.empty()) Warn(object, applied.quota.problem, all);
  quotas.push_back(std::move(applied.quota));
  const Field limits = object["spec"]["limits"];
  for (const Field part : {limits, limits["soft"], limits["hard"]}) {
    for (const Field list : {part["resources"], part["draDevices"]}) {
      for (const Field limit : list.Members()) {
        if (!limit) Warn(limit, "has no value, so it limits nothing", all);
      }
    }
    for (const Field member : part.Members()) {
      if (!member && member.key() == kPricePerHour)
        Warn(member, "has no value, so it limits nothing", all);
    }
  }
}

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

struct KnownKind : Kind {
  std::string_view group;
  std::function<void(Field, ObjectSet&)> add;
};

const std::vector<KnownKind>& KnownKinds() {
  static const std::vector<KnownKind> kinds = [] {
    std::vector<KnownKind> rows;
    ForEachKind([&](const Kind& kind, auto list, auto decode) {
      rows.push_back({kind, GroupOf(kind.api_version), [=](Field object, ObjectSet& all) {
                        Add(decode(object), object, ListIn(all, list), all);
                      }});
    });
    return rows;
  }();
  return kinds;
}

const KnownKind* FindKind(std::string_view name) {
  for (const KnownKind& kind : KnownKinds()) {
    if (kind.name == name) return &kind;
  }
  return nullptr;
}

bool IsLikeOurOwn(std::string_view group) {
  return !NearestWord(group.substr(0, group.find('.')), {kOwnGroup}).empty();
}

bool IsOurs(std::string_view group) {
  return group == kOwnGroup || group == kQuotaGroup || group == kPolicyGroup;
}

// A custom resource may share a kind's name, as Longhorn's Node does. Its group has a dot.
bool IsAnotherProjects(std::string_view group, const KnownKind& kind) {
  if (group == kind.group || group.find('.') == std::string_view::npos) return false;
  return !group.ends_with(".k8s.io") && !IsLikeOurOwn(group) && group != kPolicyGroup &&
         NearestWord(group, {kind.group, kQuotaGroup}).empty();
}

std::string NoSuchKind(std::string_view api_version, const KnownKind& kind) {
  return Quote(api_version) + " has no such kind" + DidYouMean(kind.api_version);
}

bool HasVersion(const KnownKind& kind, std::string_view api_version) {
  if (api_version == kind.api_version) return true;
  if (kind.name == "PodGroup") {
    return std::ranges::any_of(
        kPodGroupApis, [&](std::string_view api) { return GroupOf(api) == GroupOf(api_version); });
  }
  if (GroupOf(api_version) != kind.group || kind.group == kOwnGroup || kind.group == kPolicyGroup)
    return false;
  const std::string_view version =
      api_version.substr(kind.group.empty() ? 0 : kind.group.size() + 1);
  if (kind.group == kQuotaGroup && kind.name != "ProvisioningRequest")
    return std::ranges::count(kQuotaVersions, version) > 0;
  return version == "v1" || version == "v1beta1" || version == "v1beta2" ||
         (kind.api_version.ends_with("/v2") && version.starts_with("v2"));
}

// "Shop" would otherwise pass for a namespace of its own, apart from "shop".
void CheckNamespace(Field field, ObjectSet& all) {
  const std::string_view name = field.Text();
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (std::all_of(name.begin(), name.end(), allowed)) return;
  const std::string meant = absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(name)));
  Warn(field,
       Quote(name) + " is not a name that Kubernetes allows" +
           (std::all_of(meant.begin(), meant.end(), allowed) ? DidYouMean(meant) : ""),
       all);
}

void AddKnown(Field object, std::string_view api_version, const KnownKind& kind, ObjectSet& all) {
  if (!api_version.empty() && !HasVersion(kind, api_version)) {
    const Field field = object["apiVersion"];
    if (IsAnotherProjects(GroupOf(api_version), kind)) {
      // Other projects have Nodes and NodeGroups, but a limit must never be lost in silence.
      if (kind.group == kQuotaGroup || kind.group == kPolicyGroup)
        Warn(field, "skipped: " + NoSuchKind(api_version, kind), all);
      return NotePodMaker(object, GroupOf(api_version), kind.name, all);
    }
    if (IsOurs(kind.group)) return field.Invalid(NoSuchKind(api_version, kind));
    Warn(field, NoSuchKind(api_version, kind), all);
  }
  if (kind.name != "ConfigMap" || object["metadata"]["name"].Text() == kPriorityExpanderConfigMap)
    kind.add(object, all);
  CheckNamespace(object["metadata"]["namespace"], all);
}

std::string_view NearestKind(Field object, TypeMeta type) {
  const std::string_view group = GroupOf(type.api_version);
  if (object["items"].IsList() && group.find('.') == std::string_view::npos) return kList;
  std::vector<std::string_view> candidates;
  for (const KnownKind& kind : KnownKinds()) {
    if (IsOurs(group) ? IsOurs(kind.group)
                      : kind.group == kQuotaGroup || !IsAnotherProjects(group, kind)) {
      candidates.push_back(kind.name);
    }
  }
  if (type.kind.ends_with(kList) && object["spec"]) type.kind.remove_suffix(kList.size());
  return NearestWord(type.kind, candidates);
}

// An error where the object was surely meant for us, and otherwise a warning.
void ReportNearMiss(Field object, TypeMeta type, ObjectSet& all) {
  const std::string_view group = GroupOf(type.api_version);
  const std::string_view nearest = NearestKind(object, type);
  const std::string unknown = "unknown kind " + Quote(type.kind);
  if (IsOurs(group) && !nearest.empty()) {
    object["kind"].Invalid(unknown + DidYouMean(nearest));
  } else if (group == kOwnGroup || group == kPolicyGroup) {
    object["kind"].Invalid(unknown +
                           DidYouMean(group == kOwnGroup ? "NodeGroup" : "DisruptionPolicy"));
  } else if (!nearest.empty()) {
    Warn(object, "skipped " + unknown + DidYouMean(nearest), all);
  } else if (group == kQuotaGroup) {
    Warn(object, "skipped " + unknown + DidYouMean("CapacityQuota"), all);
  } else if (IsLikeOurOwn(group.empty() ? type.api_version : group)) {
    Warn(object, "skipped " + unknown + DidYouMean("NodeGroup"), all);
  }
}

// `helm template` prints these, and `helm install` does not create them.
bool IsHelmTest(Field object) {
  if (IsStored(object)) return false;
  const std::string_view hook = object["metadata"]["annotations"]["helm.sh/hook"].Text();
  return hook == "test" || hook == "test-success";
}

void ReportNoKind(Field object) {
  if (object["Pulled"] && object["Digest"]) return;  // Helm's note on fetching an OCI chart.
  object.MarkAsObject("object");
  object.RejectMisspelt({"kind"});
  if (object["resources"].IsList()) {
    object["kind"].Invalid("is required; for a kustomization, give what kustomize build prints");
  }
  object["kind"].Required();
}

}  // namespace

std::optional<TypeMeta> ItemType(Field object) {
  std::string_view kind = object["kind"].Text();
  if (!kind.ends_with(kList)) return std::nullopt;
  object.RejectMisspelt({"items"});
  kind.remove_suffix(kList.size());
  // Another project's kind may end so too, and a typo may end one of ours so.
  const bool known = kind.empty() || FindKind(kind) != nullptr;
  if (!object["items"].IsList() && (object["spec"] || (!known && object["items"]))) {
    return std::nullopt;
  }
  return kind.empty() ? TypeMeta{} : TypeMeta{object["apiVersion"].Text(), kind};
}

void AddObject(Field object, TypeMeta default_type, ObjectSet& object_set) {
  // What another project lists need not be objects.
  if (!object.IsMapping() && !default_type.kind.empty() && !FindKind(default_type.kind)) return;
  const bool bare_list = object.IsList();
  if (const std::optional<TypeMeta> item_type = bare_list ? default_type : ItemType(object)) {
    (bare_list ? object : object["items"]).ForEachObject([&](Field item) {
      if (item.failures() == 0) AddObject(item, *item_type, object_set);
    });
    return;
  }
  if (object.Members().empty()) return;
  TypeMeta type{object["apiVersion"].Text(), object["kind"].Text()};
  if (type.api_version.empty()) type.api_version = default_type.api_version;
  if (type.kind.empty()) type.kind = default_type.kind;
  if (type.kind.empty()) return ReportNoKind(object);

  object.MarkAsObject(type.kind);
  ++object_set.objects_seen;
  const KnownKind* kind = FindKind(type.kind);
  if (kind == nullptr) {
    NotePodMaker(object, GroupOf(type.api_version), type.kind, object_set);
    return ReportNearMiss(object, type, object_set);
  }
  if (!IsHelmTest(object)) AddKnown(object, type.api_version, *kind, object_set);
}

}  // namespace plimsoll::kube

#include "kube/client/collections.h"

#include <algorithm>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/text.h"
#include "kube/client/quota_crd.h"
#include "kube/live_owner.h"
#include "kube/manifest/kinds.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kAbsentUntilDeleted = absl::Seconds(10);

// Discovery can omit a CRD for a moment, while the server starts or the CRD is replaced. Believing
// that would lift its objects' rules, so a CRD that has been served must stay away for a while.
class CrdLocator {
 public:
  // Gives the collection's path, or "" if it is not served.
  using Discover = absl::StatusOr<std::string> (*)(Client&);

  CrdLocator(const char* kind, Discover discover) : kind_(kind), discover_(discover) {}

  absl::StatusOr<std::string> operator()(Client& client) {
    absl::StatusOr<std::string> path = discover_(client);
    if (!path.ok() || !path->empty()) {
      was_served_ = was_served_ || path.ok();
      absent_since_ = absl::InfiniteDuration();
      return path;
    }
    absent_since_ = std::min(absent_since_, Uptime());
    was_served_ = was_served_ && Uptime() < absent_since_ + kAbsentUntilDeleted;
    if (!was_served_) return "";
    return absl::UnavailableError(absl::StrCat(kind_, " is no longer served; if that lasts for ",
                                               absl::FormatDuration(kAbsentUntilDeleted),
                                               ", its CRD counts as deleted"));
  }

 private:
  const char* kind_;
  Discover discover_;
  bool was_served_ = false;
  absl::Duration absent_since_ = absl::InfiniteDuration();
};

absl::StatusOr<std::string> LocateQuotas(Client& client) {
  const absl::StatusOr<QuotaEndpoint> found = DiscoverQuotas(client, Call().timeout);
  if (!found.ok()) return found.status();
  return found->path;
}

// A list would be forbidden under older RBAC rules whether or not there is a CRD. Discovery is not.
absl::StatusOr<std::string> LocatePolicies(Client& client) {
  const absl::Status served =
      client.Send({.path = absl::StrCat("/apis/", kPolicyApiVersion)}).status();
  if (served.ok()) return PoliciesPath();
  if (absl::IsNotFound(served)) return "";
  return served;
}

bool IsEnabled(const Kind& kind, const Interest& interest) {
  if (kind.name == "ProvisioningRequest") return interest.provisioning_requests;
  if (kind.name == "PodTemplate") return interest.provisioning_requests || interest.buffers;
  return interest.buffers && (kind.name == "CapacityBuffer" || kind.name == "ResourceQuota");
}

Collection CollectionOf(const Kind& kind, std::string_view api_version) {
  return {.path = absl::StrCat(api_version == "v1" ? "/api/" : "/apis/", ToAbsl(api_version), "/",
                               ToAbsl(kind.resource)),
          .kind = std::string(kind.name),
          .field_selector = std::string(kind.field_selector),
          .optional = kind.read != Kind::Read::kAlways,
          .asked_for = kind.read == Kind::Read::kIfEnabled};
}

struct Counter final : Watcher {
  void BeginList() override { count = 0; }
  void EndList() override {}
  void See(Change /*change*/, Field /*object*/, const Document& /*document*/) override { ++count; }

  size_t count = 0;
};

Collection Quotas() {
  return {.kind = "CapacityQuota", .locate = CrdLocator("CapacityQuota", LocateQuotas)};
}

}  // namespace

Collection PriorityExpanderConfig(const std::string& scope) {
  return {.path = absl::StrCat("/api/v1/namespaces/", Escape(scope), "/configmaps"),
          .kind = "ConfigMap",
          .field_selector = absl::StrCat("metadata.name=", kPriorityExpanderConfigMap),
          .optional = true};
}

std::vector<Collection> CollectionsOf(const Interest& interest, bool for_what_ifs) {
  std::vector<Collection> collections;
  const auto add = [&](const Kind& kind) {
    if (kind.name == "CapacityQuota") {
      if (interest.quotas) collections.push_back(Quotas());
    } else if (kind.name == "DisruptionPolicy") {
      collections.push_back(
          {.kind = "DisruptionPolicy", .locate = CrdLocator("DisruptionPolicy", LocatePolicies)});
    } else if (kind.name == "ConfigMap") {
      collections.push_back(PriorityExpanderConfig(interest.config_namespace));
    } else if (kind.name == "PodGroup") {
      for (const std::string_view api : kPodGroupApis)
        collections.push_back(CollectionOf(kind, api));
    } else if (kind.IsWatched() || IsEnabled(kind, interest) ||
               (for_what_ifs && kind.read == Kind::Read::kForWhatIfs)) {
      collections.push_back(CollectionOf(kind, kind.api_version));
    }
  };
  ForEachKind([&](const Kind& kind, auto /*list*/, auto /*decode*/) { add(kind); });
  // It has no decoder, and is listed only to tell that its pods are not counted.
  add({"CronJob", "batch/v1", "cronjobs", Kind::Read::kForWhatIfs});
  return collections;
}

absl::Status CheckDevicesAreCounted(const Collection& forbidden,
                                    const std::vector<CapacityQuota>& quotas) {
  if (forbidden.kind != "ResourceSlice" && forbidden.kind != "DeviceClass") return absl::OkStatus();
  const auto limits_devices = [](const ResourceList& limits) {
    const auto first = limits.lower_bound(kDraDevices);
    return first != limits.end() && first->first.starts_with(kDraDevices);
  };
  for (const CapacityQuota& quota : quotas) {
    if (!limits_devices(quota.soft) && !limits_devices(quota.hard)) continue;
    return absl::PermissionDeniedError(absl::StrCat(
        "quota ", Quote(quota.meta.name),
        " limits draDevices, and no node is added while those cannot be counted: grant list and "
        "watch on resourceslices and deviceclasses in the API group resource.k8s.io"));
  }
  return absl::OkStatus();
}

std::string PoliciesPath() {
  return absl::StrCat("/apis/", kPolicyApiVersion, "/disruptionpolicies");
}

std::optional<DisruptionPolicy> PauseIfUnreadable(const Collection& collection,
                                                  const absl::Status& error) {
  if (collection.kind != "DisruptionPolicy" || !absl::IsPermissionDenied(error))
    return std::nullopt;
  return DisruptionPolicy{.meta = {.name = kUnreadablePolicies},
                          .problem =
                              "policies cannot be read; grant list and watch on disruptionpolicies "
                              "in the API group autoscaling.plimsoll.dev"};
}

absl::Status ConfirmNoQuotas(Client& client) {
  const Collection quotas = Quotas();
  Counter counter;
  const absl::Status listed = List(client, quotas, counter);
  if (!listed.ok() || counter.count == 0) return Advise(quotas, listed);
  return absl::UnavailableError("there are new quotas, which have yet to be read");
}

void MarkListedOwner(Field object, Pod& pod) {
  for (const Field owner : object["metadata"]["ownerReferences"].Items()) {
    const Field controls = owner["controller"];
    if (!controls || !controls.Bool()) continue;
    // Other API groups have kinds of the same names, such as OpenKruise's StatefulSet.
    ForEachKind([&](const Kind& kind, auto list, auto /*decode*/) {
      if (std::is_same_v<decltype(list), decltype(&Objects::workloads)> && kind.IsWatched() &&
          owner["kind"].Text() == kind.name && owner["apiVersion"].Text() == kind.api_version)
        pod.meta.annotations[kListedOwnerMark] = "";
    });
  }
}

absl::Status Advise(const Collection& collection, const absl::Status& error) {
  if (collection.kind != "CapacityQuota" || !absl::IsPermissionDenied(error)) return error;
  return {error.code(),
          absl::StrCat(error.message(),
                       ". No node is added while quotas cannot be read: grant list and watch on "
                       "capacityquotas in the API group autoscaling.x-k8s.io, or pass "
                       "--capacity-quotas-enabled=false")};
}

}  // namespace plimsoll::kube

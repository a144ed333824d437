#include "cmd/plimsoll/what_if/resource_quotas.h"

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "autoscaler/scheduling/requests.h"
#include "base/text.h"
#include "kube/manifest/keep_last.h"
#include "kube/workload_pods.h"

namespace plimsoll::cli {
namespace {

kube::ResourceList ChargeOf(const kube::Pod& pod) {
  kube::ResourceList charge = autoscaler::PodRequests(pod.spec);
  charge["pods"] = kube::Quantity::FromValue(1);
  return charge;
}

bool IsToBeCreated(const kube::Pod& pod) { return pod.meta.uid.empty() && kube::IsPending(pod); }

bool HasClaim(const kube::Pod& pod) {
  return absl::c_any_of(pod.spec.volumes, [](const kube::Volume& volume) {
    return volume.kind == kube::Volume::Kind::kClaim ||
           volume.kind == kube::Volume::Kind::kEphemeral;
  });
}

// Whether a limit that is not worked out may refuse the pod.
bool MayRefuse(const kube::ResourceQuota& quota, std::string_view limit, const kube::Pod& pod) {
  if (limit.starts_with("limits.")) return true;
  if (limit.ends_with("requests.storage") || limit.ends_with("persistentvolumeclaims"))
    return HasClaim(pod);
  const std::string_view request = autoscaler::RequestLimitedBy(limit);
  if (quota.scoped) return !request.empty();
  // Each container must then ask for it, unless a LimitRange that the input lacks does so.
  return (request == "cpu" || request == "memory") && !pod.spec.pod_resources &&
         absl::c_any_of(pod.spec.containers, [&](const kube::Container& container) {
           return !container.requests.contains(request);
         });
}

// One namespace's ResourceQuotas, and what they have done so far.
class Admission {
 public:
  void AddQuota(const kube::ResourceQuota& quota) { quotas_[quota.meta.name] = {&quota}; }

  void Charge(const kube::Pod& pod) {
    for (const auto& [name, amount] : ChargeOf(pod)) used_[name] += amount;
  }

  bool Admit(const kube::Pod& pod) {
    const kube::ResourceList charge = ChargeOf(pod);
    for (auto& [name, entry] : quotas_) {
      for (const auto& [limit, most] : entry.quota->hard) {
        if (MayRefuse(*entry.quota, limit, pod)) entry.unchecked.insert(limit);
        const auto asked = charge.find(autoscaler::RequestLimitedBy(limit));
        if (entry.quota->scoped || asked == charge.end() || asked->second.IsZero()) continue;
        kube::Quantity total = used_[asked->first];
        if ((total += asked->second) <= most) continue;
        if (entry.refused++ == 0) {
          entry.example =
              absl::StrCat(kube::OwnerName(pod), ", as it limits ", limit, " to ", most.ToString());
        }
        return false;
      }
    }
    for (const auto& [name, amount] : charge) used_[name] += amount;
    return true;
  }

  void Report(std::vector<kube::Uncounted>& uncounted) const {
    for (const auto& [name, entry] : quotas_) {
      const std::string object = kube::ObjectName("ResourceQuota", entry.quota->meta);
      if (entry.refused > 0) {
        uncounted.push_back({object, absl::StrCat("the plan omits ", Count(entry.refused, "pod"),
                                                  " that it refuses, first of ", entry.example)});
      } else if (!entry.unchecked.empty()) {
        uncounted.push_back({object, absl::StrCat("it may refuse new pods; not checked: ",
                                                  absl::StrJoin(entry.unchecked, ", "))});
      }
    }
  }

 private:
  struct Entry {
    const kube::ResourceQuota* quota = nullptr;
    int64_t refused = 0;
    std::string example;
    std::set<std::string> unchecked;
  };

  std::map<std::string, Entry> quotas_;
  kube::ResourceList used_;
};

}  // namespace

void ApplyResourceQuotas(kube::Manifests& manifests) {
  if (manifests.objects.resource_quotas.empty()) return;
  std::vector<kube::Pod>& pods = manifests.objects.pods;
  absl::flat_hash_map<std::string_view, Admission> by_namespace;
  for (const kube::ResourceQuota& quota : manifests.objects.resource_quotas)
    by_namespace[quota.meta.namespace_name].AddQuota(quota);

  std::vector<size_t> fresh;
  for (size_t i = 0; i < pods.size(); ++i) {
    const auto admission = by_namespace.find(pods[i].meta.namespace_name);
    if (admission == by_namespace.end() || pods[i].phase == kube::Pod::Phase::kFinished) continue;
    if (IsToBeCreated(pods[i])) {
      fresh.push_back(i);
    } else {
      admission->second.Charge(pods[i]);
    }
  }
  // Workloads are admitted round-robin, each from its lowest ordinal, whatever the order of the
  // input.
  const auto rank = [&](size_t i) {
    const std::string_view name = pods[i].meta.name;
    const std::string_view ordinal = name.substr(name.rfind('-') + 1);
    return std::tuple(ordinal.size(), ordinal, name);
  };
  absl::c_sort(fresh, [&](size_t a, size_t b) { return rank(a) < rank(b); });
  std::vector<uint8_t> refused(pods.size());
  for (const size_t i : fresh)
    refused[i] = by_namespace.at(pods[i].meta.namespace_name).Admit(pods[i]) ? 0 : 1;
  for (const auto& [scope, admission] : by_namespace) admission.Report(manifests.uncounted);
  kube::EraseMarked(refused, pods);
}

}  // namespace plimsoll::cli

// What an autoscaler reads from the API server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kube/client/watch.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/disruption_policy.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

struct Interest {
  std::string config_namespace;  // Of the priority expander's ConfigMap.
  bool quotas = true;
  bool buffers = false;
  bool provisioning_requests = false;
};

Collection PriorityExpanderConfig(const std::string& scope);

// Cluster Autoscaler's own RBAC allows all but the quotas, the policies and the optional.
// `for_what_ifs` adds what bears on the pods of typed workloads: the stored ones, and admission.
std::vector<Collection> CollectionsOf(const Interest& interest, bool for_what_ifs = false);

// Marks `pod`, which was decoded from `object`, if its controller belongs in one of them.
void MarkListedOwner(Field object, Pod& pod);

// Adds what to do about it, where a collection could not be read.
absl::Status Advise(const Collection& collection, const absl::Status& error);

// Not OK if the collection is one without which the quotas' limits on devices would count nothing.
absl::Status CheckDevicesAreCounted(const Collection& forbidden,
                                    const std::vector<CapacityQuota>& quotas);

std::string PoliciesPath();

// No object can have this name.
inline constexpr char kUnreadablePolicies[] = "(any)";

// If the collection is the policies, and RBAC hides them: an invalid policy that selects every
// node. One of them may be a freeze, but that is no reason to stop scale-ups too.
std::optional<DisruptionPolicy> PauseIfUnreadable(const Collection& collection,
                                                  const absl::Status& error);

// Asks the server itself. Not OK if there is a quota, or may be one.
absl::Status ConfirmNoQuotas(Client& client);

}  // namespace plimsoll::kube

#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "plimsoll/kube/objects.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::testing {

// ReferenceScheduler's volume filters, for one incoming pod.
class ReferenceVolumes {
 public:
  using Host = ReferenceScheduler::Host;

  ReferenceVolumes(const kube::Objects& objects, const std::vector<Host>& hosts,
                   const kube::Pod& pod)
      : objects_(objects), hosts_(hosts), pod_(pod) {}

  bool RestrictionsAllow() const;
  bool LimitsAllow(const Host& host) const;
  bool BindingAllows(const kube::Node& node) const;
  bool ZonesAllow(const kube::Node& node) const;
  // False for a shared inline disk, and a claim that an existing volume must serve.
  bool AreModelled() const;

 private:
  using Claim = kube::PersistentVolumeClaim;
  using Attachments = std::set<std::pair<std::string, std::string>>;  // Driver and volume.

  const Claim* ClaimOf(const kube::Pod& pod, const kube::Volume& volume) const;
  std::vector<const Claim*> ClaimsOf(const kube::Pod& pod) const;
  const kube::StorageClass* ClassOf(const Claim& claim) const;
  std::set<std::string> NodesUsing(const Claim& claim) const;
  Attachments AttachmentsOf(const kube::Pod& pod) const;
  bool CanBind(const Claim& claim, const kube::Node& node) const;
  bool NeedsExistingVolume(const Claim& claim, const kube::StorageClass& storage) const;
  bool HasCapacity(const Claim& claim, const kube::StorageClass& storage,
                   const kube::Node& node) const;
  bool IsSharedDisk(const kube::Volume& volume) const;

  const kube::Objects& objects_;
  const std::vector<Host>& hosts_;
  const kube::Pod& pod_;
};

}  // namespace plimsoll::testing

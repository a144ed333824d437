#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/device_matchers.h"
#include "autoscaler/scheduling/device_model.h"
#include "autoscaler/scheduling/hashing.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Follows pods' entries to claims, templates and classes, and turns them into needs.
class ClaimResolver {
 public:
  // The allocated claims that a running pod has to itself, each with what it would ask for again.
  using OwnClaims = absl::InlinedVector<std::pair<ClaimId, const kube::ResourceClaim*>, 1>;

  // `users` are all the live pods that have entries. The arguments must outlive it.
  ClaimResolver(const kube::Objects& objects, const std::vector<const kube::Pod*>& users,
                DeviceMatchers& matchers, DeviceModel& model);

  NeedId NeedOf(const kube::Pod& pod, OwnClaims& own);

  // `need`, which may be kNone, with a claim for each of these resources that a class backs.
  NeedId WithExtendedResources(NeedId need, const kube::ResourceList& requests);

  // Whether a running pod's claim asks for what a new pod's would.
  bool IsAsWritten(ClaimId id, const kube::ResourceClaim& claim);

  const kube::DeviceClass* ClassBacking(std::string_view resource) const;

  // Until Finish.
  const DeviceModel::Need& need(NeedId id) const { return needs_[id]; }
  const DeviceModel::Claim& claim(ClaimId id) const { return claims_[id]; }

  // DOMAIN/ID of those that constraints name.
  const Interner<std::string_view>& attributes() const { return attributes_; }

  // Moves the claims and needs to the model.
  void Finish();

 private:
  using Need = DeviceModel::Need;
  using Name = std::pair<std::string_view, std::string_view>;  // With the namespace first.

  struct Use {
    const kube::ResourceClaim* claim;
    int32_t pods = 0;
    int32_t running = 0;
    uint32_t shared = kNone;
  };

  // Has one claim, or else why there is none.
  const Need& Compile(const kube::ResourceClaimSpec& spec);
  DeviceModel::Choice Compile(const kube::DeviceChoice& choice, Need& need);
  void AddEntry(const kube::Pod& pod, const kube::PodResourceClaim& entry, Need& need,
                OwnClaims& own);
  void AddShared(Use& use, Need& need);

  DeviceMatchers& matchers_;
  DeviceModel& model_;
  absl::flat_hash_map<Name, Use> uses_;
  absl::flat_hash_map<Name, const kube::ResourceClaimTemplate*> templates_;
  absl::flat_hash_map<std::string_view, const kube::DeviceClass*> classes_;
  absl::flat_hash_map<std::string_view, const kube::DeviceClass*> by_extended_resource_;
  absl::flat_hash_map<ByValue<kube::ResourceClaimSpec>, Need> compiled_;
  Interner<DeviceModel::Claim> claims_;
  Interner<Need> needs_;
  Interner<std::string> extended_resources_;
  Interner<std::string_view> attributes_;
};

}  // namespace plimsoll::autoscaler

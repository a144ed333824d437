#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/informer.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::kube {

// An informer that keeps a deleted quota until it is sure that the quota did not go with its CRD.
//
// The API server deletes a CRD's objects first, with the same events as a user's deletion, and an
// autoscaler may not read CRDs. But discovery drops the verb "create" while the CRD is terminating,
// and a second after it has gone the server ends the watch, which then cannot resume. So a deletion
// is a user's if discovery stays whole for a few seconds, and either the watch needs no new list or
// an older quota is still there.
class QuotaInformer final : public Informer<CapacityQuota> {
 public:
  static constexpr absl::Duration kKeepFor = absl::Minutes(10);

  struct Hooks {
    std::function<absl::StatusOr<bool>()> can_create;  // Asks discovery.
    std::function<void(const std::string&)> warn;
  };

  QuotaInformer(Store<CapacityQuota>& store, Decode decode, Listener<CapacityQuota> listener,
                Hooks hooks);

  bool Deliver() override;

  // Removes the deleted quotas that need be kept no longer, and returns whether there were any.
  // Call it after Deliver, with the watch's health from before. `uptime` is by a monotonic clock.
  bool Review(bool watch_is_healthy, absl::Duration uptime);

  // Whether the server has any quota, as opposed to those that are only kept.
  bool AnyServed() const { return !served_.empty(); }

 private:
  struct Served {
    std::string uid;
    uint64_t since = 0;  // A delivery's number.
  };
  struct Deleted {
    uint64_t delivery = 0;
    absl::Duration expiry = absl::InfiniteDuration();  // Set by the first Review.
    int good_checks = 0;                               // In a row.
    bool crd_in_doubt = false;
    bool announced = false;
  };

  bool Put(const std::string& key, CapacityQuota quota);
  void Delete(const std::string& key);
  void CheckCrd(bool watch_is_healthy);

  Store<CapacityQuota>& quotas_;
  const Hooks hooks_;
  std::map<std::string, Served> served_;  // Both by the store's key.
  std::map<std::string, Deleted> deleted_;
  uint64_t deliveries_ = 0;
  absl::Duration next_review_ = -absl::InfiniteDuration();
};

}  // namespace plimsoll::kube

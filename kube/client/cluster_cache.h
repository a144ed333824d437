#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "kube/client/collections.h"
#include "kube/client/informer.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// Keeps a cluster's objects up to date from watches.
class ClusterCache {
 public:
  struct Listeners {
    // Called on the watches' threads, as changes come.
    Listener<Node> nodes;
    Listener<Pod> pods;
    Listener<CapacityQuota> quotas;
    std::function<void(const absl::Status&)> malformed;
    // Called from Sync, once for each optional collection that may be listed but not watched.
    std::function<void(const absl::Status&)> unwatched;
    // Told of quotas that are enforced otherwise than the server shows them. From any thread.
    std::function<void(const absl::Status&)> quota_warning = [](const absl::Status& /*why*/) {};
  };

  // `client` and `objects` must outlive it. `objects` changes only in Sync.
  ClusterCache(Client& client, const Interest& interest, Objects& objects, Listeners listeners);
  ~ClusterCache();

  // Applies the changes that have come. Not OK if there may be others that have not.
  absl::Status Sync();
  // Rises with each Sync that changes something.
  uint64_t revision() const;
  const StoreChanges& changes() const;
  // Whether the server had a quota at the last Sync. `objects` also has those that vanished with
  // their CRD, for ten minutes.
  bool AnyQuotaServed() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace plimsoll::kube

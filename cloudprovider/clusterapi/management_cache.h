#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cloudprovider/clusterapi/clusterapi.h"
#include "cloudprovider/clusterapi/node_groups.h"
#include "cloudprovider/clusterapi/objects.h"
#include "kube/client/watch.h"

namespace plimsoll::clusterapi {

// The management cluster's objects, as watches show them. Thread-safe.
class ManagementCache {
 public:
  // The arguments must outlive it.
  ManagementCache(kube::Client& client, const Options& options);
  ~ManagementCache();

  // Waits for lists that are on their way. Fails unless all but the templates are up to date.
  absl::Status Sync();
  std::shared_ptr<const NodeGroups> Groups();
  absl::StatusOr<InfrastructureTemplate> TemplateOf(const Scalable& group);
  // Shows a write of ours before its watch does.
  void NoteReplicas(const Scalable& group, int32_t replicas);

 private:
  template <typename T>
  class Informer;
  // The watches of one kind: one for each namespace, or one for all.
  struct Watches {
    absl::Status health() const;

    std::vector<std::unique_ptr<kube::Watcher>> informers;
    std::vector<std::unique_ptr<kube::Watch>> watches;
  };
  struct Templates {
    ByName<InfrastructureTemplate> objects;
    Watches watches;
  };

  template <typename T>
  void Start(const ApiKind& kind, bool may_be_unserved, bool may_be_forbidden, ByName<T>& store,
             Watches& watches);
  absl::Status WaitForLists(const Watches& watches, absl::Duration until) const;

  kube::Client& client_;
  const Options& options_;
  std::set<std::string> namespaces_;  // "" means all.

  std::mutex mutex_;
  bool has_synced_ = false;
  Objects objects_;
  std::shared_ptr<const NodeGroups> groups_;  // Null if an object has changed since it was made.
  // These are last, so that their threads end first. Entries are never erased.
  std::map<std::string, Templates> templates_;  // By "GROUP/KIND".
  Watches watches_;
};

}  // namespace plimsoll::clusterapi

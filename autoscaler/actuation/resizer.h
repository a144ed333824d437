#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "autoscaler/actuation/ledger_store.h"
#include "autoscaler/groups/registry/group_registry.h"
#include "base/clock.h"

namespace plimsoll::autoscaler {

// Makes every call that changes a group's size: record it, check that this process still leads,
// and call. None is ever repeated. An answer is only a hint, and a request ends on what the cloud
// shows, or on its showing nothing for long enough.
class Resizer {
 public:
  // The most nodes in one call to delete whose instances are recorded.
  static constexpr size_t kMostNodesToDelete = 100;

  // Why a call was not made, or else what it answered.
  struct Sent {
    absl::Status refusal;
    absl::Status answer;
  };

  // The arguments must outlive it.
  Resizer(cloudprovider::CloudProvider& cloud, const Clock& clock, GroupRegistry& registry,
          LedgerStore& store, EventRecorder record);

  // Ends the deletes and decreases that the latest readings account for. Call it before Join.
  void ResolveShrinks();
  // Likewise the increases, and tells the registry what the rest come to. Call it after Join.
  void ResolveIncreases();

  // Whether the group can be read, and the cloud shows all that it was asked for.
  bool IsSettled(const std::string& group) const;
  // Whether it can be read, and no request that the cloud may yet act on is in the way.
  bool CanShrink(const std::string& group) const;
  // The same, and the provider would delete the very machines that it is asked to.
  bool CanDelete(const std::string& group) const;
  // The most nodes that one call has been found to add to the group.
  int32_t MostPerIncrease(const std::string& group) const;
  // The nodes that the cloud has been seen to delete.
  std::set<std::string> DeletedNodes() const;

  // `group` is as the registry published it, and a HardLimitCheck has granted the nodes.
  // `with_record` changes the ledger in the write that records the request.
  Sent Increase(const ClusterState& state, const NodeGroup& group, int32_t delta,
                kube::ScaleReason reason, const std::string& why,
                absl::FunctionRef<void(Ledger&)> with_record);
  // These need CanDelete, or Decrease CanShrink. Removals of the nodes move on to Deleted or
  // Undoing.
  void DeleteNodes(const std::string& group, const std::vector<const kube::Node*>& nodes);
  void DeleteUnregistered(const std::string& group,
                          const std::vector<cloudprovider::Instance>& instances);
  void Decrease(const std::string& group, int32_t count);

 private:
  using Request = Ledger::Request;
  using Group = GroupRegistry::Group;

  // What is known of a group's open shrink, and is not worth storing.
  struct Shrink {
    std::string error;
    std::vector<std::string> unregistered;  // The IDs, if it deletes instances that have no Node.
  };
  struct CallLimit {
    int32_t nodes;
    absl::Time until;
  };

  Request RequestFor(const std::string& group, Request::Call call, int32_t delta) const;
  Sent Send(Request request, absl::FunctionRef<void(Ledger&)> with_record,
            absl::FunctionRef<absl::Status()> call);
  void SendShrink(const Request& request, Shrink shrink, absl::FunctionRef<absl::Status()> call);

  void NotePendingDeletes(const Request& request);
  int32_t Unshown(Request& request, const Group* group) const;
  bool IsAwaited(const Request& request, const Group& group) const;
  bool MayBeOverwritten(const Request& request, const Group& group) const;
  bool HasEnded(const Request& request, const Group* group, int32_t unshown) const;
  void NoteShortfall(const Request& request, const Group& group, int32_t unshown);
  bool ResolveShrink(const Request& request);
  void FinishShrink(const Request& request, const std::set<std::string>& staying, bool target_fell);
  void Warn(const Request& request, const char* reason, std::string message);

  cloudprovider::CloudProvider& cloud_;
  const Clock& clock_;
  GroupRegistry& registry_;
  LedgerStore& store_;
  const EventRecorder record_;
  const absl::Time began_ = clock_.Now();  // Earlier requests are another leader's.
  std::map<std::string, Shrink> shrinks_;  // By group, which has one open at most.
  std::map<std::string, CallLimit> call_limits_;
  uint64_t adoptions_seen_ = 0;
};

}  // namespace plimsoll::autoscaler

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "autoscaler/control/cluster.h"
#include "autoscaler/control/inventory.h"
#include "autoscaler/control/journal.h"
#include "autoscaler/control/setbacks.h"
#include "autoscaler/control/turn.h"
#include "cloudprovider/clock.h"

namespace plimsoll::autoscaler {

// Whether the group was just read and has no unresolved request.
bool IsSettled(const std::string& group, const Inventory& inventory, const Ledger& ledger);

// The one door for calls that change a group's size: reserve, record, call, then read the group
// again. None is ever repeated, and a group has one unresolved at most.
class Gate {
 public:
  struct Want {
    int32_t delta = 0;
    std::string why;
  };

  Gate(Cluster& cluster, cloudprovider::CloudProvider& cloud, const cloudprovider::Clock& clock,
       Inventory& inventory, Journal& journal, Setbacks& setbacks);

  // Ends the requests that the latest readings account for, or that have expired.
  void Resolve(absl::Time now);
  // Only a group that is settled may be resized.
  bool IsOpen(const std::string& group) const;

  // Grows those of the groups that are open and have room under every hard limit. They are added to
  // `sent`, and `with_record` changes the ledger in the write that records them.
  absl::Status Grow(const Turn& turn, const std::map<std::string, Want>& wants,
                    std::set<std::string>& sent, absl::FunctionRef<void(Ledger&)> with_record);

  // The group must be open. Removals of these nodes move on to Deleted or Undoing.
  absl::Status Delete(const std::string& group, const std::vector<cloudprovider::NodeRef>& nodes,
                      absl::Time now);
  absl::Status Decrease(const std::string& group, int32_t count, absl::Time now);

 private:
  Ledger::Request RequestFor(const std::string& group, Ledger::Request::Call call, int32_t delta,
                             absl::Time now) const;
  void Conclude(const std::string& group, const absl::Status& answer, absl::Time now);
  bool Resolve(const Ledger::Request& request, absl::Time now);
  bool ResolveIncrease(const Ledger::Request& request, int32_t moved, absl::Time now);
  bool ResolveDelete(const Ledger::Request& request, const GroupReading& reading, absl::Time now);
  void Warn(const Ledger::Request& request, const char* reason, std::string message);

  Cluster& cluster_;
  cloudprovider::CloudProvider& cloud_;
  const cloudprovider::Clock& clock_;
  Inventory& inventory_;
  Journal& journal_;
  Setbacks& setbacks_;
  std::map<std::string, std::string> errors_;  // By group: what its unresolved call answered.
};

}  // namespace plimsoll::autoscaler

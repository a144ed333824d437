#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "autoscaler/groups/registry/former_members.h"

namespace plimsoll::autoscaler {

// Follows one group's machines from reading to reading: how many it has beyond its Nodes, which of
// those are likely to register, and which have failed or are late.
class InstanceTracker {
 public:
  // Both count toward limits. Only the upcoming are expected to register.
  struct Unregistered {
    int32_t upcoming = 0;
    int32_t doubtful = 0;
  };
  struct Overdue {
    std::vector<cloudprovider::Instance> failed;  // They report an error.
    std::vector<cloudprovider::Instance> late;    // They never registered.
    int32_t unfilled = 0;                         // Units of the target that never got an instance.
    int32_t upcoming = 0;                         // How many of the upcoming are late or unfilled.
  };

  // `deleted_nodes` is how many of the members the cloud has been seen to delete.
  void Update(const GroupReading& reading, const Membership& members, const FormerMembers& former,
              int64_t deleted_nodes, absl::Time now);
  Overdue FindOverdue(absl::Time asked_before) const;

  // A provider that gives no states goes on listing a deleted machine as if nothing had happened.
  // No pod waits for it from when it is asked for; it is outside the target once that is `shown`.
  void NoteDelete(const std::string& id, bool shown, absl::Time now);
  void UndoDelete(const std::string& id) { deletes_.erase(id); }
  // A list that lags may show a machine again after it has dropped it.
  void ForgetDeletes(absl::Time unlisted_since);

  const Unregistered& unregistered() const { return unregistered_; }
  // When an instance was last listed that had not been before.
  absl::Time last_arrival() const { return last_arrival_; }

 private:
  struct Listed {
    absl::Time since;  // Since when it has had no Node.
    bool had_node = false;
    bool launched = false;  // It first showed while the group was watched, and never had a Node.
  };
  struct Waiting {
    cloudprovider::Instance instance;
    absl::Time since;
    bool booting;  // It says so, or was launched.
  };
  struct Delete {
    bool shown = false;
    absl::Time last_listed;
    absl::Time noted = last_listed;
  };
  struct Counts;

  void Count(const cloudprovider::Instance& instance, const Listed* listed, bool registered,
             Counts& counts, absl::Time now);
  void AgeUnfilled(int64_t count, absl::Time now);

  bool updated_ = false;  // From a reading that had instances, so that any other is new.
  Unregistered unregistered_;
  absl::Time last_arrival_ = absl::InfinitePast();
  absl::flat_hash_map<std::string, Listed> listed_;
  std::map<std::string, Delete> deletes_;
  std::vector<cloudprovider::Instance> failed_;
  std::vector<Waiting> waiting_;  // Those that may be deleted once they are late.
  // When each unit of the target that has no instance was first seen, oldest first.
  std::deque<std::pair<absl::Time, int64_t>> unfilled_;
};

}  // namespace plimsoll::autoscaler

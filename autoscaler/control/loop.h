#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/control/status.h"
#include "base/clock.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

// The autoscaler. It never sleeps and starts no thread that outlives a call: whoever drives it
// calls RunOnce when Due. All that must survive it is in the ledger, so a new Loop is a restart.
class Loop {
 public:
  // What a real cluster needs and a simulation does not.
  struct Live {
    bool dry_run;          // Decide and say so, but change nothing.
    bool reports;          // Keep `status`.
    int concurrent_reads;  // Of groups. With more than one, the order of calls does not repeat.
    std::string boot_id;   // The same for all Loops whose clocks share an Uptime.
  };

  // The three must outlive it.
  Loop(Cluster& cluster, cloudprovider::CloudProvider& cloud, const Clock& clock,
       LoopOptions options, Live live = {false, false, 1, ""});
  ~Loop();

  // Reads the world, decides and acts. An error says why this cycle could do nothing, or could not
  // grow; the next cycle tries again.
  absl::Status RunOnce();
  // For a process that does not lead: follows the ledger, so as to restore it if it is lost, and
  // forgets all else, since another process may change anything meanwhile.
  absl::Status StandBy();

  // Tells it that a pod has just been found unschedulable, which may bring Due forward.
  void NoticePendingPod();
  // Tells it that a Node has just registered, which may too.
  void NoticeNode();
  // Makes a cycle due at once, as when an operator has changed a DisruptionPolicy.
  void Wake();
  absl::Time Due() const;

  // Null unless the last cycle could read the world.
  const LoopStatus* status() const;

 private:
  class Cycle;
  struct Context;

  void FollowWallClock();

  const std::unique_ptr<Context> context_;
  std::unique_ptr<Cycle> cycle_;  // Null while it does not lead.
};

}  // namespace plimsoll::autoscaler

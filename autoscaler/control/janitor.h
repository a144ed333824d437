#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "autoscaler/control/cluster.h"
#include "autoscaler/control/gate.h"
#include "autoscaler/control/inventory.h"
#include "autoscaler/control/setbacks.h"

namespace plimsoll::autoscaler {

// Clears away what was asked for and will not come: instances that failed or never registered, and
// a target that has no instance behind it. The group is backed off for each.
class Janitor {
 public:
  Janitor(Cluster& cluster, const Inventory& inventory, Gate& gate, Setbacks& setbacks,
          const HealthOptions& options);

  void Run(absl::Time now);

  // How many of the group's upcoming nodes are so late that no pod should wait for them.
  int32_t Overdue(const std::string& group) const;

 private:
  struct Watch {
    std::map<std::string, absl::Time> first_seen;  // By the ID of an instance that has no Node.
    int32_t gap = 0;                               // Upcoming nodes that are none of those.
    absl::Time gap_since;
    int32_t overdue = 0;
    int64_t failed = 0;
  };
  struct Findings {
    std::vector<const cloudprovider::Instance*> failed;
    std::vector<const cloudprovider::Instance*> late;
    int32_t late_gap = 0;
  };

  Findings Inspect(const Inventory::Record& record, Watch& watch, absl::Time now) const;
  void BackOff(const std::string& group, const Findings& findings, absl::Time now);
  void Clear(const Inventory::Record& record, Findings findings, absl::Time now);

  Cluster& cluster_;
  const Inventory& inventory_;
  Gate& gate_;
  Setbacks& setbacks_;
  const HealthOptions& options_;
  std::map<std::string, Watch> watches_;
};

}  // namespace plimsoll::autoscaler

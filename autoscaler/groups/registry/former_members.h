#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "autoscaler/groups/registry/provider_join.h"

namespace plimsoll::autoscaler {

// Remembers each machine whose instance and Node were once joined, for as long as either is left.
class FormerMembers {
 public:
  struct Machine {
    std::string group;
    absl::Time unlisted_since = absl::InfiniteFuture();  // Since when it has had only its Node.
  };

  // A Node may show up to `lag` after its instance has gone.
  void Update(const std::vector<const GroupReading*>& readings, const Joined& joined,
              absl::Time now, absl::Duration lag);

  // For a Node whose instance was never seen.
  void Add(const std::string& group, const kube::Node& node);

  // Null unless an instance has stood for the node.
  const Machine* Find(const kube::Node& node) const;
  bool HadNode(std::string_view instance_id) const;

  // Machines are stored as hashes: by group, in order.
  std::map<std::string, std::vector<int64_t>> Hashes() const;
  void Restore(const std::string& group, const std::vector<int64_t>& hashes);

 private:
  absl::flat_hash_map<int64_t, Machine> machines_;
  absl::flat_hash_map<int64_t, Machine> unregistered_;  // Instances that have had no Node yet.
};

}  // namespace plimsoll::autoscaler

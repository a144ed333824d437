#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/desk.h"
#include "autoscaler/scene/scene.h"

namespace plimsoll::autoscaler {

// One run of the loop: the world as it was observed, and what is costly to work out from it. Each
// of those is worked out on first use, so a turn in which nothing happens costs next to nothing.
class Turn {
 public:
  Turn(const ClusterState& state, const PlanOptions& options) : state_(state), options_(options) {}

  absl::Time now() const { return state_.now; }
  const ClusterState& state() const { return state_; }
  const PlanOptions& options() const { return options_; }

  // Null if there is none.
  const kube::Node* FindNode(std::string_view name);
  const NodeGroup* FindGroup(std::string_view name) const;

  // The unfinished pods on each of the nodes.
  std::map<std::string, std::vector<const kube::Pod*>> PodsOn(
      const std::vector<std::string>& nodes) const;

  std::vector<PodId> IdsOf(const std::vector<const kube::Pod*>& pods) const;

  // The state's groups must not change after this. It ends the life of any earlier scene.
  void SetUnderway(Underway underway);
  const Scene& scene();
  Desk& desk();

 private:
  const ClusterState& state_;
  const PlanOptions& options_;
  absl::flat_hash_map<std::string_view, const kube::Node*> nodes_;
  Underway underway_;
  std::optional<Scene> scene_;
  std::optional<Desk> desk_;
};

// Whether the node registered at or after `time`, which is by this machine's clock.
bool RegisteredSince(const kube::Node& node, absl::Time time);
bool IsDueForRoll(const kube::Node& node, const PlanOptions& options);
// Whether a member of the addition's group came after it was asked for.
bool CameFor(const kube::Node& node, const Ledger::Swap& swap, const Ledger::Swap::Addition& add);

}  // namespace plimsoll::autoscaler

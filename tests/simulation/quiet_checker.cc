#include "tests/simulation/quiet_checker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "autoscaler/groups/node_state.h"

namespace plimsoll::testing {
namespace {

// Longer than a node takes to be found unneeded and removed.
constexpr absl::Duration kRest = absl::Minutes(25);
// A back-off is no rest, so after an undoing the world is watched until the next try is overdue.
constexpr absl::Duration kRestAfterUndoing = absl::Hours(3);
// What began among the faults has ended by then.
const absl::Duration kSteadyFrom = kCalmFrom + absl::Minutes(45);

}  // namespace

void QuietChecker::AfterChange(const Simulation& simulation) {
  for (const kube::Node& node : simulation.cluster().objects().nodes) {
    if (used_.contains(node.meta.name)) continue;
    for (const auto& [serial, pod] : simulation.cluster().pods().On(node.meta.name)) {
      if (!pod->owner.empty()) used_.insert(node.meta.name);
    }
  }
}

// A node that let a replacement finish has served, wherever the scheduler put the pods.
void QuietChecker::NoteEvent(const autoscaler::Event& event) {
  if (event.scale_reason == kube::ScaleReason::kProvisioningRequest)
    provisioned_.insert(event.group);
  if (event.reason != "ReplacedNodes") return;
  const std::set<std::string> words = absl::StrSplit(event.message, absl::ByAnyChar(" ,"));
  used_.insert(words.begin(), words.end());
}

Problems QuietChecker::NoteUndone(const Simulation& simulation, const std::string& what) {
  if (simulation.Elapsed() < kCalmFrom) return {};
  rests_at_ = std::max(rests_at_, simulation.Elapsed() + kRestAfterUndoing);
  if (simulation.Elapsed() < kSteadyFrom || ++undone_[what] < 2) return {};
  return {absl::StrCat("again, ", what)};
}

Problems QuietChecker::AfterEffect(const Simulation& simulation, const Effect& effect) {
  if (failing_.empty() || effect.kind == Effect::Kind::kEvict)
    rests_at_ = std::max(rests_at_, simulation.Elapsed() + kRest);
  if (effect.kind == Effect::Kind::kEvict) drained_.insert(effect.pod->node_name);
  if (effect.kind == Effect::Kind::kEditNode) {
    const kube::Node& node = *simulation.cluster().FindNode(effect.nodes.front());
    if (node.ready && !autoscaler::IsBeingRemoved(node) && drained_.erase(node.meta.name) > 0)
      return NoteUndone(simulation, "a drain was undone");
  }
  if (effect.kind != Effect::Kind::kDelete || failing_.contains(effect.group)) return {};
  if (provisioned_.contains(effect.group)) return {};
  // Only a try can show which variant the cloud will give.
  for (const cloudprovider::SimulatedGroup& group : simulation.cloud().Groups()) {
    if (group.group.id == effect.group && group.variants.size() > 1) return {};
  }
  for (const std::string& name : effect.nodes) {
    const kube::Node* node = simulation.cluster().FindNode(name);
    const absl::Time calm = simulation.Now() - simulation.Elapsed() + kCalmFrom;
    if (node != nullptr && node->meta.created > calm + absl::Minutes(20) && !used_.contains(name))
      return NoteUndone(simulation, "group " + effect.group + " got a node that no pod used");
  }
  return {};
}

}  // namespace plimsoll::testing

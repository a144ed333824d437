#include "autoscaler/actuation/scale_up_sender.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/hard_limit_check.h"
#include "autoscaler/actuation/replacer.h"

namespace plimsoll::autoscaler {
namespace {

// Drops the wants of groups that may not grow, and returns the size of a new node of each other.
std::map<std::string, kube::ResourceList> KeepGrowable(Wants& wants, const ClusterState& state) {
  std::map<std::string, kube::ResourceList> sizes;
  for (const NodeGroup& group : state.groups) {
    const auto want = wants.lower_bound({group.name, {}});
    if (want != wants.end() && want->first.first == group.name && group.backoff.empty() &&
        group.node_template)
      sizes[group.name] = group.node_template->capacity;
  }
  std::erase_if(wants, [&](const auto& want) { return !sizes.contains(want.first.first); });
  return sizes;
}

// Replacements go first, as each asks only once. An atomic request must not lose its quota.
std::vector<Wants::const_iterator> QueueOf(const std::string& group, const Wants& wants) {
  using enum kube::ScaleReason;
  std::vector<Wants::const_iterator> queue;
  for (const kube::ScaleReason reason : {kUnhealthy, kExpired, kDrifted, kUnderutilized,
                                         kProvisioningRequest, kMinSize, kPendingPods, kBuffer}) {
    if (const auto want = wants.find({group, reason}); want != wants.end()) queue.push_back(want);
  }
  return queue;
}

}  // namespace

ScaleUpSender::ScaleUpSender(Cluster& cluster, GroupRegistry& registry, Resizer& resizer,
                             const PlanOptions& options)
    : cluster_(cluster), registry_(registry), resizer_(resizer), options_(options) {}

// A template may have changed since it was cached. Growth is then charged by the new one, and a
// group whose nodes have changed size is planned again.
void ScaleUpSender::RecheckTemplates(Wants& wants, const ClusterState& state,
                                     absl::FunctionRef<void()> republish) {
  const auto planned = KeepGrowable(wants, state);
  for (const auto& [name, size] : planned) registry_.cache().ReadTemplate(name);
  registry_.cache().ReadSkipped();  // Any group's machines may count toward the same limit.
  republish();
  const auto sizes = KeepGrowable(wants, state);
  std::erase_if(wants, [&](const auto& want) {
    return sizes.at(want.first.first) != planned.at(want.first.first);
  });
}

void ScaleUpSender::NoteHeldBack(const std::string& group, const std::string& why) {
  if (std::exchange(held_back_[group], why) == why || why.empty()) return;
  cluster_.Record(
      {.reason = "ScaleUpHeldBack",
       .message = absl::StrCat("group ", group, " gets fewer nodes than planned: ", why),
       .group = group});
}

ScaleUpSender::Outcome ScaleUpSender::Send(Wants wants, const ClusterState& state,
                                           absl::FunctionRef<void()> republish,
                                           const std::vector<kube::CapacityQuota>& also_binding) {
  KeepGrowable(wants, state);
  const size_t planned = wants.size();
  if (planned == 0) return {};
  RecheckTemplates(wants, state, republish);

  Outcome outcome = {.replan = wants.size() < planned};
  std::map<std::string, int32_t> wanted;
  for (auto& [key, want] : wants) {
    want.delta = std::min(want.delta, resizer_.MostPerIncrease(key.first));
    wanted[key.first] = std::max(wanted[key.first], want.delta);
  }
  HardLimitCheck limits(registry_, state, options_, wanted, also_binding);
  for (const NodeGroup& group : state.groups) {
    // A group gets one request in a cycle.
    const std::vector<Wants::const_iterator> queue = QueueOf(group.name, wants);
    for (size_t i = 0; i < queue.size() && outcome.status.ok(); ++i) {
      const auto want = queue[i];
      const kube::ScaleReason reason = want->first.second;
      const HardLimitCheck::Grant grant = limits.Reserve(group, want->second.delta, reason);
      NoteHeldBack(group.name, grant.why_fewer);
      if (grant.nodes == 0) continue;
      const Resizer::Sent sent = resizer_.Increase(
          state, group, grant.nodes, reason, want->second.why, [&](Ledger& ledger) {
            Replacer::MarkRequested(*registry_.Find(group.name), reason, grant.nodes, state.now,
                                    ledger);
          });
      outcome.status = sent.refusal;
      if (!sent.refusal.ok()) break;
      outcome.sent[group.name] = reason;
      outcome.replan = outcome.replan || !sent.answer.ok() || i + 1 < queue.size();
      break;
    }
  }
  return outcome;
}

}  // namespace plimsoll::autoscaler

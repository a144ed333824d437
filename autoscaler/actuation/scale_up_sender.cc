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
    if (wants.contains(group.name) && group.backoff.empty() && group.node_template)
      sizes[group.name] = group.node_template->capacity;
  }
  std::erase_if(wants, [&](const auto& want) { return !sizes.contains(want.first); });
  return sizes;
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
  for (const auto& [name, want] : wants) registry_.cache().ReadTemplate(name);
  registry_.cache().ReadSkipped();  // Any group's machines may count toward the same limit.
  republish();
  for (const auto& [name, size] : KeepGrowable(wants, state)) {
    if (size != planned.at(name)) wants.erase(name);
  }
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
  const size_t planned = KeepGrowable(wants, state).size();
  if (planned == 0) return {};
  RecheckTemplates(wants, state, republish);
  Outcome outcome = {.replan = wants.size() < planned};

  std::map<std::string, int32_t> wanted;
  for (const auto& [name, want] : wants)
    wanted[name] = std::min(want.delta, resizer_.MostPerIncrease(name));
  HardLimitCheck limits(registry_, state, options_, wanted, also_binding);
  for (const NodeGroup& group : state.groups) {
    if (!wanted.contains(group.name)) continue;
    const HardLimitCheck::Grant grant = limits.Reserve(group, wanted[group.name]);
    NoteHeldBack(group.name, grant.why_fewer);
    if (grant.nodes == 0) continue;
    const Resizer::Sent sent =
        resizer_.Increase(state, group, grant.nodes, wants[group.name].why, [&](Ledger& ledger) {
          Replacer::MarkRequested(*registry_.Find(group.name), grant.nodes, state.now, ledger);
        });
    outcome.status = sent.refusal;
    if (!sent.refusal.ok()) break;
    outcome.sent.insert(group.name);
    outcome.replan = outcome.replan || !sent.answer.ok();
  }
  return outcome;
}

}  // namespace plimsoll::autoscaler

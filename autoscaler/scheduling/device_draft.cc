#include "autoscaler/scheduling/device_draft.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/device_allocator.h"
#include "base/text.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler {
namespace {

using Holding = DeviceModel::Holding;

bool IsClusterWide(const DeviceModel::Pick& pick) {
  return pick.device >= DeviceModel::kClusterWide;
}

void Insert(HoldingId holding, DeviceModel::Holdings& holdings) {
  holdings.insert(absl::c_upper_bound(holdings, holding), holding);
}

}  // namespace

DeviceDraft::DeviceDraft(const Snapshot& snapshot)
    : model_(snapshot.devices.get()),
      registered_(snapshot.nodes.size()),
      first_node_slot_(1 + model_->shared_claims.size() * kSharedFields),
      holdings_(model_->holdings) {
  errors_.Intern("");
  slots_.push_back(states_.Intern({kNone, model_->held_cluster_wide}));
  for (const DeviceModel::SharedClaim& claim : model_->shared_claims)
    slots_.insert(slots_.end(), {claim.is_pinned ? 1U : 0U, claim.node, claim.holding});
  for (NodeId node = 0; node < registered_; ++node) {
    rows_.push_back(&snapshot.nodes[node]);
    slots_.push_back(states_.Intern({rows_.back()->layout, model_->held[node]}));
  }
  for (const auto& [need, node, has_own_devices] : model_->consumers)
    Take(need, node, has_own_devices);
  ForgetChanges();
}

void DeviceDraft::AppendRow(const Snapshot::Row& row) {
  rows_.push_back(&row);
  slots_.push_back(states_.Intern({row.layout, {}}));
}

void DeviceDraft::DropLastRow() {
  rows_.pop_back();
  slots_.pop_back();
}

void DeviceDraft::Set(size_t slot, uint32_t value) {
  if (slots_[slot] != value) changes_.emplace_back(slot, std::exchange(slots_[slot], value));
}

void DeviceDraft::UndoTo(size_t mark) {
  for (; changes_.size() > mark; changes_.pop_back())
    slots_[changes_.back().first] = changes_.back().second;
}

DeviceDraft::ClaimMask DeviceDraft::AllocatedClaims(NeedId need) const {
  const auto& claims = model_->needs[need].claims;
  ClaimMask allocated = 0;
  for (size_t i = 0; i < claims.size(); ++i) {
    const uint32_t shared = model_->claims[claims[i]].shared;
    if (shared != kNone && slots_[SlotOf(shared, kHolding)] != kNone)
      allocated |= ClaimMask{1} << i;
  }
  return allocated;
}

// For a shared claim that is allocated.
bool DeviceDraft::CanUse(uint32_t shared, NodeId node) const {
  const HoldingId holding = slots_[SlotOf(shared, kHolding)];
  if (holding == model_->shared_claims[shared].holding) {
    const auto& selector = model_->shared_claims[shared].object->allocation->nodes;
    const kube::ObjectMeta& meta = rows_[node]->node->meta;
    if (selector && !kube::Selects(*selector, meta.labels, node < registered_ ? meta.name : ""))
      return false;
    if (node < registered_) return true;
  }
  return absl::c_all_of(holdings_[holding].picks, [&](const DeviceModel::Pick& pick) {
    if (!IsClusterWide(pick)) return node == slots_[SlotOf(shared, kNode)];
    return absl::c_any_of(LayoutOf(node).devices, [&](const DeviceModel::Device& device) {
      return device.cluster_wide == pick.device;
    });
  });
}

const kube::ResourceClaim* DeviceDraft::ClaimElsewhere(NeedId need, NodeId node) const {
  for (const ClaimId claim : model_->needs[need].claims) {
    const uint32_t shared = model_->claims[claim].shared;
    if (shared != kNone && slots_[SlotOf(shared, kHolding)] != kNone && !CanUse(shared, node))
      return model_->shared_claims[shared].object;
  }
  return nullptr;
}

DeviceUsage DeviceDraft::UsageIn(const State& node, StateId cluster) const {
  DeviceUsage usage(*model_, model_->layouts[node.first]);
  for (const HoldingId id : node.second) usage.Add(holdings_[id], /*cluster_wide=*/false);
  for (const HoldingId id : states_[cluster].second)
    usage.Add(holdings_[id], /*cluster_wide=*/true);
  return usage;
}

// The result lasts until the next call.
const DeviceDraft::Step& DeviceDraft::StepFrom(StateId node, StateId cluster, NeedId need,
                                               ClaimMask skipped) const {
  const auto [entry, added] = steps_.try_emplace({node, cluster, need, skipped});
  Step& step = entry->second;
  if (!added) return step;

  const DeviceModel::Layout& layout = model_->layouts[states_[node].first];
  absl::InlinedVector<ClaimId, 2> claims;
  for (const ClaimId claim : model_->needs[need].claims) {
    const uint32_t extended = model_->claims[claim].extended;
    if ((skipped & 1) == 0 && (extended == kNone || layout.by_dra[extended] != 0))
      claims.push_back(claim);
    skipped >>= 1;
  }
  const DeviceAllocation allocation =
      AllocateDevices(*model_, layout, claims, UsageIn(states_[node], cluster));
  if (!allocation.error.empty()) step.error = errors_.Intern(allocation.error);
  step.fits = allocation.fits;
  step.gave_up = allocation.gave_up;
  if (!step.fits) return step;

  State on_node = states_[node];
  State in_cluster = states_[cluster];
  for (const Holding& holding : allocation.holdings) {
    const HoldingId id = step.holdings.emplace_back(holdings_.Intern(holding));
    if (!holding.picks.empty()) Insert(id, on_node.second);
    if (absl::c_any_of(holding.picks, IsClusterWide)) Insert(id, in_cluster.second);
  }
  step.node = states_.Intern(on_node);
  step.cluster = in_cluster == states_[cluster] ? cluster : states_.Intern(in_cluster);
  return step;
}

const DeviceDraft::Step& DeviceDraft::NextStep(NeedId need, NodeId node) const {
  return StepFrom(slots_[SlotOf(node)], slots_[kCluster], need, AllocatedClaims(need));
}

int64_t DeviceDraft::RoomFor(NeedId need, NodeId node, int64_t most) const {
  if (ClaimElsewhere(need, node) != nullptr) return 0;
  std::pair state(slots_[SlotOf(node)], slots_[kCluster]);
  ClaimMask skipped = AllocatedClaims(need);
  const auto& claims = model_->needs[need].claims;
  for (int64_t pods = 0; pods < most; ++pods) {
    const Step& step = StepFrom(state.first, state.second, need, skipped);
    if (!step.fits) return pods;
    if (std::exchange(state, {step.node, step.cluster}) == std::pair(step.node, step.cluster))
      break;
    for (size_t i = 0; i < claims.size(); ++i) {
      if (model_->claims[claims[i]].shared != kNone) skipped |= ClaimMask{1} << i;
    }
  }
  return most;
}

void DeviceDraft::Take(NeedId need, NodeId node, bool has_own_devices) {
  const auto& claims = model_->needs[need].claims;
  ClaimMask skipped = AllocatedClaims(need);
  for (size_t i = 0; i < claims.size(); ++i) {
    const uint32_t shared = model_->claims[claims[i]].shared;
    if (shared != kNone) Set(SlotOf(shared, kConsumers), slots_[SlotOf(shared, kConsumers)] + 1);
    if (shared == kNone && has_own_devices) skipped |= ClaimMask{1} << i;
  }
  const Step& step = StepFrom(slots_[SlotOf(node)], slots_[kCluster], need, skipped);
  if (!step.fits) return;
  Set(SlotOf(node), step.node);
  Set(kCluster, step.cluster);
  for (const HoldingId holding : step.holdings) {
    const uint32_t shared = model_->claims[holdings_[holding].claim].shared;
    if (shared == kNone) continue;
    Set(SlotOf(shared, kNode), node);
    Set(SlotOf(shared, kHolding), holding);
  }
}

void DeviceDraft::Drop(HoldingId holding, size_t slot) {
  State state = states_[slots_[slot]];
  const auto* found = absl::c_find(state.second, holding);
  if (found == state.second.end()) return;
  state.second.erase(found);
  Set(slot, states_.Intern(state));
}

void DeviceDraft::ReleaseShared(uint32_t shared) {
  const uint32_t consumers = slots_[SlotOf(shared, kConsumers)];
  if (consumers > 0) Set(SlotOf(shared, kConsumers), consumers - 1);
  const HoldingId holding = slots_[SlotOf(shared, kHolding)];
  if (consumers != 1 || holding == kNone) return;
  if (const NodeId node = slots_[SlotOf(shared, kNode)]; node != kNone) Drop(holding, SlotOf(node));
  Drop(holding, kCluster);
  Set(SlotOf(shared, kHolding), kNone);
}

void DeviceDraft::Release(NeedId need, NodeId node, bool planned) {
  for (const ClaimId claim : model_->needs[need].claims) {
    if (const uint32_t shared = model_->claims[claim].shared; shared != kNone) {
      ReleaseShared(shared);
      continue;
    }
    // Pods with equal claims are not told apart.
    HoldingId chosen = kNone;
    for (const HoldingId id : states_[slots_[SlotOf(node)]].second) {
      if (holdings_[id].claim == claim && (chosen == kNone || holdings_[id].planned == planned))
        chosen = id;
    }
    if (chosen == kNone) continue;
    Drop(chosen, SlotOf(node));
    Drop(chosen, kCluster);
  }
}

std::vector<Holding> DeviceDraft::Allocation(NeedId need, NodeId node) const {
  std::vector<Holding> holdings;
  for (const HoldingId id : NextStep(need, node).holdings) holdings.push_back(holdings_[id]);
  return holdings;
}

std::string DeviceDraft::ErrorOn(NeedId need, NodeId node) const {
  return ClaimElsewhere(need, node) != nullptr ? "" : errors_[NextStep(need, node).error];
}

std::string DeviceDraft::DescribeMisfit(NeedId need, NodeId node) const {
  if (const kube::ResourceClaim* claim = ClaimElsewhere(need, node))
    return absl::StrCat("ResourceClaim ", Printable(claim->meta.name),
                        " has its devices elsewhere");
  if (std::string error = ErrorOn(need, node); !error.empty()) return error;

  const DeviceUsage usage = UsageIn(states_[slots_[SlotOf(node)]], slots_[kCluster]);
  const std::vector<DeviceModel::Device>& devices = LayoutOf(node).devices;
  const ClaimMask allocated = AllocatedClaims(need);
  size_t index = 0;
  for (const ClaimId id : model_->needs[need].claims) {
    const DeviceModel::Claim& claim = model_->claims[id];
    if (((allocated >> index++) & 1) != 0 ||
        (claim.extended != kNone && LayoutOf(node).by_dra[claim.extended] == 0))
      continue;
    for (const std::vector<DeviceModel::Choice>& choices : claim.requests) {
      const DeviceModel::Choice& choice = choices.front();
      int64_t suiting = 0;
      int64_t free = 0;
      for (size_t i = 0; i < devices.size(); ++i) {
        if (model_->MatchOf(choice.matcher, devices[i].kind) != DeviceModel::Match::kYes) continue;
        ++suiting;
        free += usage.Users(i) == 0 || choice.admin_access ||
                        model_->kinds[devices[i].kind].allows_multiple
                    ? 1
                    : 0;
      }
      if (choices.size() > 1 || (choice.all ? free > 0 && free == suiting : free >= choice.count))
        continue;
      return absl::StrCat("needs ", choice.all ? "all devices" : Count(choice.count, "device"),
                          " of class ", Printable(model_->class_names[choice.matcher]),
                          suiting == 0
                              ? ", has none that suits"
                              : absl::StrCat(", has ", free, " free of ", suiting, " that suit"));
    }
  }
  if (NextStep(need, node).gave_up)
    return "the search for devices that serve all of the pod's requests was given up as too long";
  return "its free devices cannot serve all of the pod's requests and constraints together";
}

DeviceDraft::Shares DeviceDraft::SharesInUse(NodeId node, absl::Span<const NeedId> left_out) const {
  std::set<std::string_view> drivers;
  for (const DeviceModel::Device& device : LayoutOf(node).devices) {
    if (device.cluster_wide == kNone) drivers.insert(model_->kinds[device.kind].driver);
  }
  Shares shares;
  if (drivers.empty()) return shares;
  State state = states_[slots_[SlotOf(node)]];
  for (const NeedId need : left_out) {
    for (const ClaimId claim : model_->needs[need].claims) {
      // Planned holdings come last. A shared claim that was found here has other users.
      const auto own = std::find_if(state.second.rbegin(), state.second.rend(), [&](HoldingId id) {
        return holdings_[id].claim == claim &&
               (holdings_[id].planned || model_->claims[claim].shared == kNone);
      });
      if (own != state.second.rend()) state.second.erase(std::prev(own.base()));
    }
  }
  const DeviceUsage usage = UsageIn(state, slots_[kCluster]);
  for (const std::string_view driver : drivers) {
    double& fullest =
        kube::IsGpuDriver(driver) ? shares.gpus.emplace(shares.gpus.value_or(0)) : shares.others;
    fullest = std::max(fullest, usage.ShareInUse(driver));
  }
  return shares;
}

}  // namespace plimsoll::autoscaler

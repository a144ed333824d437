#include "autoscaler/groups/node_predictor.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/learning.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/variants.h"
#include "kube/resource_pools.h"

namespace plimsoll::autoscaler {
namespace {

using MachineType = GroupHistory::MachineType;

std::vector<Member> MembersOf(const GroupFacts& facts, const GroupHistory& history,
                              const TemplateOptions& options, absl::Time now) {
  std::vector<Member> members;
  members.reserve(facts.members.size());
  for (const kube::Node* node : facts.members) {
    if (!HasAny(node->capacity)) continue;
    const std::optional<absl::Time>& created = node->meta.created;
    members.push_back({.node = node,
                       .zone = ZoneOf(node->meta.labels),
                       .ready = IsUsable(*node, options.taints, options.gpu_label),
                       .young = created && now - *created < options.startup_time,
                       .bought_since = IsBoughtSince(*node, history, now)});
  }
  return members;
}

// Calls `visit` for each age that rises today. An empty group shows nothing, so it forgets nothing.
template <typename Visit>
void ForEachAge(GroupHistory& history, bool empty, Visit visit) {
  for (auto& [zone, age] : history.template_zones) visit(age);
  if (empty) {
    if (!history.machine_types.empty()) visit(history.days_empty);
    return;
  }
  for (auto& [zone, age] : history.former_zones) visit(age);
  for (MachineType& type : history.machine_types) {
    visit(type.days_absent);
    for (auto& [zone, age] : type.zones) visit(age);
  }
  for (auto& [key, values] : history.other_labels) {
    for (auto& [value, age] : values) visit(age);
  }
}

// Nothing else could correct a taint or a lack that keeps every pod from a group at zero. So in the
// end the template is believed again, though all that was learnt is still charged.
void TrustTemplateAgain(GroupHistory& history) {
  if (!HasAny(history.present.capacity)) return;
  for (MachineType& type : history.machine_types) type.ready = false;
  history.doubted_labels.clear();
  for (const auto& [key, value] : history.present.labels) history.shared_labels.erase(key);
}

void Forget(const std::vector<Member>& members, bool has_doubtful, GroupHistory& history) {
  std::vector<bool> has_members(history.machine_types.size());
  for (const Member& member : members) has_members[member.type] = true;
  const auto is_old = [](const auto& entry) { return entry.second > kDaysRemembered; };
  std::erase_if(history.template_zones, is_old);
  std::erase_if(history.former_zones, is_old);

  std::vector<MachineType> kept;
  for (size_t index = 0; index < has_members.size(); ++index) {
    MachineType& type = history.machine_types[index];
    const bool superseded =
        type.outdated && !has_members[index] && !has_doubtful && history.earlier.empty();
    std::erase_if(type.zones, is_old);
    if (superseded) history.former_zones.insert(type.zones.begin(), type.zones.end());
    if (superseded || type.days_absent > kDaysRemembered) continue;
    kept.push_back(std::move(type));
  }
  history.machine_types = std::move(kept);

  std::erase_if(history.zones, [&](const auto& entry) {
    const std::string& zone = entry.first;
    if (zone.empty()) return entry.second.empty();
    return !history.template_zones.contains(zone) && !history.former_zones.contains(zone) &&
           absl::c_none_of(history.machine_types,
                           [&](const MachineType& type) { return type.zones.contains(zone); });
  });
  for (auto& [key, values] : history.other_labels) std::erase_if(values, is_old);
  std::erase_if(history.other_labels, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

NodePredictor::NodePredictor(const kube::Objects& objects, const TemplateOptions& options,
                             absl::Time now)
    : cluster_(objects), options_(options), now_(now) {}

void NodePredictor::Learn(const GroupFacts& facts, GroupHistory& history) const {
  // Everything ages on a new day, and what is seen below is then new again. The day is recorded
  // only if that leaves a difference, so a steady group's history stays as it is. Counting days on
  // which the loop ran also keeps a step of the clock from erasing anything.
  const auto today = static_cast<int32_t>(absl::ToUnixSeconds(now_) / (int64_t{24} * 60 * 60));
  const bool empty = facts.members.empty();
  const bool new_day = today != history.day;
  if (new_day) ForEachAge(history, empty, [](int32_t& age) { age += age <= kDaysRemembered; });

  LearnTemplate(facts, options_, now_, history);
  std::vector<Member> members = MembersOf(facts, history, options_, now_);
  LearnMachineTypes(members, cluster_, options_, history);
  LearnLabels(members, cluster_, options_, history);
  const Slices declared = history.confirmed ? Slices() : DeclaredSlices(facts);
  history.confirmed |= absl::c_any_of(members, [&](const Member& member) {
    if (member.young && !kube::HasPublished(member.node->pool_drivers, declared)) return false;
    // Nor does anything else say that it has no devices.
    if (cluster_.LimitsDevices() && member.node->pool_drivers.empty() &&
        member.node->meta.created > now_ - kTimeToPublish)
      return false;
    return member.ready && (member.bought_since || !history.changed);
  });
  if (!empty) history.days_empty = 0;
  if (history.days_empty > kDaysRemembered) TrustTemplateAgain(history);
  Forget(members, facts.has_doubtful, history);

  if (!new_day) return;
  bool aged = false;
  ForEachAge(history, empty,
             [&](const int32_t& age) { aged |= age > 0 && age <= kDaysRemembered; });
  if (aged) history.day = today;
}

void NodePredictor::Predict(const GroupFacts& facts, const GroupHistory& history,
                            NodeGroup& group) const {
  if (facts.declared != nullptr && facts.declared->price_per_hour) {
    group.price_per_hour = facts.declared->price_per_hour;
    group.price_source = PriceSource::kOwn;
  }
  TemplateOptions options = options_;
  for (const kube::Selector& roll : cluster_.RollsOf(facts.members, history.present.labels))
    options.AddRoll(roll);

  const auto is_in_doubt = [&](const MachineType& type) {
    return type.taints_in_doubt == true &&
           absl::c_none_of(facts.members, [&](const kube::Node* node) {
             return absl::c_all_of(type.taints, [&](const kube::Taint& taint) {
               return absl::c_linear_search(node->taints, taint);
             });
           });
  };
  if (absl::c_any_of(history.machine_types, is_in_doubt)) {
    // Only another node can show whether the taint is gone, so the group is tried as a last choice.
    GroupHistory hopeful = history;
    for (MachineType& type : hopeful.machine_types) {
      if (is_in_doubt(type)) type.taints.clear();
    }
    SetVariants(facts, hopeful, cluster_, options, group);
    group.failed_at = absl::UnixEpoch();
  } else {
    SetVariants(facts, history, cluster_, options, group);
    group.failed_at.reset();
  }
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/policy/disruption_rules.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/policy/windows.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

using kube::ScaleReason;

// More unhealthy nodes than one in this many point to a fault that new nodes would share.
constexpr int64_t kRepairShare = 5;
// Less than these draws a warning.
constexpr absl::Duration kLikelyShortestLife = absl::Hours(1);
constexpr absl::Duration kLikelyBootTime = absl::Minutes(5);

bool IsUnhealthy(const kube::Node& node, absl::Time now, const PlanOptions& options) {
  const bool starting =
      node.meta.created && now - *node.meta.created < options.max_node_startup_time;
  return !node.ready && !starting;
}

}  // namespace

DisruptionRules::DisruptionRules(const ClusterState& state, const PlanOptions& options)
    : now_(state.now),
      flags_(options.replace),
      any_roll_(flags_.roll.has_value()),
      any_consolidation_(flags_.consolidate) {
  if (flags_.roll) roll_selectors_.push_back(*flags_.roll);
  for (const kube::DisruptionPolicy& spec : state.objects.disruption_policies)
    policies_.push_back({&spec});
  if (policies_.empty()) return;
  absl::c_stable_sort(policies_, [](const Policy& a, const Policy& b) {
    return a.spec->meta.name < b.spec->meta.name;
  });

  absl::flat_hash_set<std::string_view> keys;
  for (PolicyId id = 0; id < policies_.size(); ++id) {
    const kube::DisruptionPolicy& spec = *policies_[id].spec;
    selectors_.Add("", spec.selector, id);
    for (const kube::Requirement& term : spec.selector.requirements) keys.insert(term.key);
    any_roll_ = any_roll_ || spec.replace.Rolls();
    any_consolidation_ = any_consolidation_ || spec.replace.underutilized;
    if (spec.replace.matching && !absl::c_linear_search(roll_selectors_, *spec.replace.matching))
      roll_selectors_.push_back(*spec.replace.matching);
    for (const ScaleReason reason : kube::kDisruptionReasons)
      policies_[id].allowed_from[static_cast<size_t>(reason)] = NextAllowed(spec, reason, now_);
  }
  by_node_.reserve(state.objects.nodes.size());
  // Most nodes are alike in the few labels that policies name.
  absl::flat_hash_map<std::string, std::vector<size_t>> by_labels;
  std::string labels;
  for (const kube::Node& node : state.objects.nodes) {
    labels.clear();
    for (const auto& [key, value] : node.meta.labels) {
      if (keys.contains(key)) labels.append(key).append(1, '\0').append(value).append(1, '\0');
    }
    const auto [known, is_new] = by_labels.try_emplace(labels);
    if (is_new) known->second = selectors_.Matching("", node.meta.labels);
    const std::vector<size_t>& ids = known->second;
    if (!ids.empty()) by_node_[node.meta.name].assign(ids.begin(), ids.end());
    for (const size_t id : ids) {
      policies_[id].nodes.push_back(&node);
      policies_[id].unhealthy += IsUnhealthy(node, now_, options) ? 1 : 0;
    }
  }
}

absl::Span<const DisruptionRules::PolicyId> DisruptionRules::PoliciesOf(
    const kube::Node& node) const {
  if (by_node_.empty()) return {};
  const auto found = by_node_.find(node.meta.name);
  return found == by_node_.end() ? absl::Span<const PolicyId>() : found->second;
}

bool DisruptionRules::MayConsolidate(const kube::Node& node) const {
  return flags_.consolidate ||
         (any_consolidation_ && absl::c_any_of(PoliciesOf(node), [&](PolicyId id) {
            return policies_[id].spec->replace.underutilized;
          }));
}

const kube::Selector* DisruptionRules::RollMatching(const kube::Labels& labels) const {
  if (roll_selectors_.empty()) return nullptr;
  if (flags_.roll && kube::Matches(*flags_.roll, labels)) return &*flags_.roll;
  for (const size_t id : selectors_.Matching("", labels)) {
    const std::optional<kube::Selector>& matching = policies_[id].spec->replace.matching;
    if (matching && kube::Matches(*matching, labels)) return &*matching;
  }
  return nullptr;
}

kube::ScaleReasons DisruptionRules::DueFor(const kube::Node& node, const Policy& policy,
                                           bool by_label) const {
  const kube::DisruptionPolicy::Replace& replace = policy.spec->replace;
  const std::optional<absl::Time>& created = node.meta.created;
  kube::ScaleReasons due;
  due.Set(ScaleReason::kDrifted,
          (by_label && replace.matching && kube::Matches(*replace.matching, node.meta.labels)) ||
              (replace.created_before && created && *created < *replace.created_before &&
               *replace.created_before <= now_));
  due.Set(ScaleReason::kExpired,
          replace.older_than && created && now_ - *created >= *replace.older_than);
  due.Set(ScaleReason::kUnhealthy, replace.unhealthy_for && node.not_ready_since &&
                                       now_ - *node.not_ready_since >= *replace.unhealthy_for);
  return due;
}

kube::ScaleReasons DisruptionRules::DueFor(const kube::Node& node, bool by_label) const {
  kube::ScaleReasons due;
  if (!any_roll_) return due;
  due.Set(ScaleReason::kDrifted,
          by_label && flags_.roll && kube::Matches(*flags_.roll, node.meta.labels));
  for (const PolicyId id : PoliciesOf(node)) due.Add(DueFor(node, policies_[id], by_label));
  return due;
}

std::optional<Hold> DisruptionRules::HoldOnAll(const Policy& policy, ScaleReason reason) const {
  const kube::DisruptionPolicy& spec = *policy.spec;
  if (!spec.problem.empty()) return Hold{Hold::Kind::kInvalid, &spec, reason};
  if (spec.paused) return Hold{Hold::Kind::kPaused, &spec, reason};
  const int64_t most = (std::ssize(policy.nodes) + kRepairShare - 1) / kRepairShare;
  if (reason == ScaleReason::kUnhealthy && policy.unhealthy > most)
    return Hold{Hold::Kind::kTooManyUnhealthy,
                &spec,
                reason,
                absl::InfiniteFuture(),
                policy.unhealthy,
                most};
  const absl::Time allowed = policy.allowed_from[static_cast<size_t>(reason)];
  if (allowed > now_) return Hold{Hold::Kind::kWindow, &spec, reason, allowed};
  return std::nullopt;
}

std::optional<Hold> DisruptionRules::HoldOn(const kube::Node& node, ScaleReason reason,
                                            const Policy& policy) const {
  const std::optional<Hold> hold = HoldOnAll(policy, reason);
  if (kube::IsRoll(reason) || !node.meta.created ||
      policy.spec->min_node_age <= absl::ZeroDuration())
    return hold;
  const absl::Time of_age = *node.meta.created + policy.spec->min_node_age;
  if (of_age <= (hold ? hold->until : now_)) return hold;
  return Hold{Hold::Kind::kTooYoung, policy.spec, reason,
              NextAllowed(*policy.spec, reason, of_age)};
}

std::optional<Hold> DisruptionRules::HoldOn(const kube::Node& node, ScaleReason reason) const {
  std::optional<Hold> longest;
  for (const PolicyId id : PoliciesOf(node)) {
    const std::optional<Hold> hold = HoldOn(node, reason, policies_[id]);
    if (hold && (!longest || hold->until > longest->until)) longest = hold;
  }
  return longest;
}

absl::Time DisruptionRules::NextRelease(absl::Time after) const {
  absl::Time next = absl::InfiniteFuture();
  const auto consider = [&](absl::Time time) { next = time > after ? std::min(next, time) : next; };
  for (const Policy& policy : policies_) {
    for (const absl::Time allowed : policy.allowed_from) consider(allowed);
    if (policy.spec->min_node_age <= absl::ZeroDuration()) continue;
    for (const kube::Node* node : policy.nodes) {
      if (node->meta.created) consider(*node->meta.created + policy.spec->min_node_age);
    }
  }
  return next;
}

std::vector<std::string> PolicyWarnings(const DisruptionRules& rules) {
  std::vector<std::string> warnings;
  for (const DisruptionRules::Policy& policy : rules.policies()) {
    const kube::DisruptionPolicy& spec = *policy.spec;
    const std::string name = "DisruptionPolicy/" + Printable(spec.meta.name);
    if (policy.nodes.empty() && !spec.selector.requirements.empty())
      warnings.push_back(absl::StrCat(name, " selects no node: none matches ",
                                      Quote(kube::ToString(spec.selector))));
    if (spec.replace.created_before > rules.now())
      warnings.push_back(
          name + " has a createdBefore that is still to come, and rolls nothing for it until then");
    if (spec.replace.older_than && *spec.replace.older_than < kLikelyShortestLife)
      warnings.push_back(absl::StrCat(name, " replaces each node every ",
                                      absl::FormatDuration(*spec.replace.older_than),
                                      "; m is for minutes, and 30 days is 720h"));
    const auto is_too_short = [](const kube::DisruptionPolicy::Window& window) {
      return window.allows && window.schedule && window.duration < kLikelyBootTime;
    };
    if ((spec.replace.Rolls() || spec.replace.underutilized) &&
        absl::c_any_of(spec.windows, is_too_short))
      warnings.push_back(
          name +
          " has a window that may close before a new node is ready, which is then given back");
  }
  return warnings;
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/model/limits.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/node_template.h"
#include "autoscaler/groups/node_traits.h"
#include "base/lookup.h"
#include "kube/well_known.h"
#include "quota/amount.h"

namespace plimsoll::autoscaler {
namespace {

constexpr int32_t kNoCap = std::numeric_limits<int32_t>::max();

using Side = Breach::Side;

const char* TotalFlag(const std::string& resource) {
  if (resource == kube::kNodes) return "--max-nodes-total";
  if (resource == kube::kCpu) return "--cores-total";
  return resource == kube::kMemory ? "--memory-total" : "--gpu-total";
}

// Usage that overflows is past every limit, so it stays at the largest number.
int64_t SaturatingSum(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? quota::kUnlimited : sum;
}

int64_t SaturatingProduct(int64_t amount, int64_t count) {
  int64_t product = 0;
  return __builtin_mul_overflow(amount, count, &product) ? quota::kUnlimited : product;
}

// Such as "m5.large, 2 cpu, zone a, with or without the label spot".
std::string DescribeVariant(const NodeVariant& variant) {
  const kube::Labels& labels = variant.node.meta.labels;
  std::string text = FindOr(labels, kInstanceTypeLabel);
  absl::StrAppend(&text, text.empty() ? "" : ", ",
                  FindOr(variant.node.capacity, kube::kCpu).ToString(), " cpu");
  if (const std::string_view zone = ZoneOf(labels); !zone.empty())
    text.append(", zone ").append(zone);
  for (const std::string& key : variant.unsure_labels)
    absl::StrAppend(&text, ", with or without the label ", key);
  return text;
}

// `charges` are sorted by account.
int64_t AmountIn(const std::vector<quota::Charge>& charges, uint32_t account) {
  const auto found = std::partition_point(
      charges.begin(), charges.end(), [&](const quota::Charge& c) { return c.account < account; });
  return found != charges.end() && found->account == account ? found->amount : 0;
}

// What a new node would add to each account as a machine type or in a zone that only a roll
// keeps from being expected: the most, if there are several.
std::map<uint32_t, int64_t> RolledCharges(const ClusterModel& model,
                                          const ClusterModel::Group& group,
                                          const quota::Accounts& accounts) {
  std::map<uint32_t, int64_t> most;
  const std::vector<kube::Selector>& rolls = model.rules->roll_selectors();
  if (rolls.empty() || !group.CloudPicksVariant()) return most;
  for (const NodeVariant& variant : group.spec->variants) {
    const auto is_rolled = [&](const auto& label) {
      return (IsTopologyLabel(label.first) || IsMachineLabel(label.first, model.state.gpu_label)) &&
             SelectsLabel(rolls, label.first, variant.node.meta.labels);
    };
    if (!variant.unlikely || absl::c_none_of(variant.node.meta.labels, is_rolled)) continue;
    for (const quota::Charge& charge : accounts.OfVariant(ForTracker(*group.spec, variant)))
      most[charge.account] = std::max(most[charge.account], charge.amount);
  }
  return most;
}

bool AnyIsDue(const ClusterModel& model) {
  return model.rules->AnyRoll() &&
         absl::c_any_of(model.state.objects.nodes,
                        [&](const kube::Node& node) { return model.rules->DueFor(node).Any(); });
}

}  // namespace

Limits::Limits(const ClusterModel& model, int64_t most_new_nodes, Draft& draft)
    : model_(model),
      may_add_(draft.NewTally(model.options.scale_up.max_nodes.value_or(kNoCap))),
      costs_(model.groups.size()),
      entries_of_node_(model.group_of.size()) {
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    const ClusterModel::Group& group = model.groups[id];
    const NodeGroup& spec = *group.spec;
    const int64_t instances = std::ssize(group.members) + spec.upcoming + spec.doubtful;
    AddLimit({spec.max_size, spec.max_size, spec.min_size, instances}, kNoAccount, draft);
    costs_[id].choices[0].push_back({id, 1});
    for (const NodeId node : group.members) entries_of_node_[node].push_back({id, 1});
  }
  const uint32_t new_nodes = AddLimit({most_new_nodes, most_new_nodes}, kNoAccount, draft);
  for (GroupCosts& costs : costs_) costs.choices[0].push_back({new_nodes, 1});
  AddAccounts(most_new_nodes, draft);
  // A doubtful instance may be gone at any time, so it holds up no minimum.
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    const int32_t doubtful = model.groups[id].spec->doubtful;
    if (doubtful == 0) continue;
    for (const Cost& cost : costs_[id].choices[0]) {
      const Draft::TallyId lowest = limits_[cost.limit].lowest;
      draft.Adjust(lowest, -std::min(cost.worst, draft.Tally(lowest) / doubtful) * doubtful);
    }
  }

  for (NodeId node = 0; node < entries_of_node_.size(); ++node) {
    if (model.node_states[node] == NodeState::kLeaving) Charge(draft, {{node}});
  }
  for (const InFlight::Step& step : model.in_flight.steps) ChargeInFlight(step, draft);
}

// The tracker has counted both the old nodes and the launched ones, and none of those held.
void Limits::ChargeInFlight(const InFlight::Step& step, Draft& draft) const {
  Disruption disruption;
  for (const std::string& name : step.remove) {
    const NodeId node = model_.snapshot->FindNode(name);
    if (node != kNone) disruption.remove.push_back(node);
  }
  const auto add = [&](const std::vector<ScaleUp>& ups) {
    for (const ScaleUp& up : ups) {
      const GroupId group = model_.FindGroup(up.node_group);
      if (group != kNone) disruption.add.insert(disruption.add.end(), up.delta, group);
    }
  };
  add(step.held);
  for (const Flow& flow : FlowsOf(draft, disruption)) {
    draft.Adjust(limits_[flow.limit].settled, flow.likely);
    AddToPeak(draft, flow, step.order);
    draft.Adjust(limits_[flow.limit].lowest, flow.least);
  }
  const Disruption held = {.add = disruption.add};
  add(step.launched);
  for (const Flow& flow : FlowsOf(draft, disruption))
    draft.Adjust(limits_[flow.limit].settled, -std::min(flow.likely, flow.out));
  AdvanceZoneRotation(draft, held);
}

uint32_t Limits::AddLimit(const quota::Account& bounds, uint32_t account, Draft& draft) {
  limits_.push_back({bounds, account, draft.NewTally(bounds.used), draft.NewTally(bounds.worst),
                     draft.NewTally(bounds.used), draft.NewTally(bounds.worst - bounds.used)});
  return static_cast<uint32_t>(limits_.size() - 1);
}

std::vector<Limits::Costs> Limits::AccountCosts(const ClusterModel::Group& group,
                                                const quota::Accounts& accounts,
                                                const std::vector<quota::Account>& all) {
  std::vector<Costs> choices;
  if (group.kind == kNone) return {{}};
  if (!group.forecast) {
    choices.emplace_back();
    for (const quota::Charge& charge :
         accounts.OfVariant({&*group.spec->node_template, {}, group.spec->price_per_hour}))
      choices[0].push_back({charge.account, charge.amount});
    return choices;
  }
  std::vector<std::vector<quota::Charge>> likely;
  struct Range {
    size_t variants = 0;  // How many the account charges.
    int64_t least = quota::kUnlimited;
    int64_t worst = 0;
  };
  std::map<uint32_t, Range> ranges;  // By account.
  for (const NodeVariant& variant : group.spec->variants) {
    likely.push_back(accounts.OfVariant(ForTracker(*group.spec, variant)));
    for (const quota::Charge& charge : likely.back()) {
      Range& range = ranges[charge.account];
      range = {range.variants + 1, std::min(range.least, charge.amount),
               std::max(range.worst, charge.amount)};
    }
  }
  if (group.CloudPicksVariant()) likely.clear();
  for (size_t zone = 0; zone < group.zone_kinds.size(); ++zone) {
    const NodeVariant& variant = group.forecast->LikelyIn(zone);
    likely.push_back(accounts.OfVariant(ForTracker(*group.spec, variant)));
  }
  for (const std::vector<quota::Charge>& charges : likely) {
    Costs& costs = choices.emplace_back();
    for (const auto& [account, range] : ranges) {
      // Any variant that has no price blocks a soft limit too, unless the plan can pick another.
      const bool unpriced =
          all[account].is_on_price && range.worst >= quota::kUnknownPrice && !group.picks;
      costs.push_back(
          {account, unpriced ? range.worst : std::min(AmountIn(charges, account), range.worst),
           range.worst, range.variants == group.spec->variants.size() ? range.least : 0});
    }
  }
  return choices;
}

void Limits::AddAccounts(int64_t most_new_nodes, Draft& draft) {
  const quota::Accounts accounts(*model_.tracker);
  const std::vector<quota::Account> all = accounts.All();
  std::vector<uint32_t> limit_of(all.size(), kNone);
  const auto keep = [&](uint32_t account) {
    if (limit_of[account] != kNone) return;
    limit_of[account] = AddLimit(all[account], account, draft);
    if (all[account].is_on_price) unpriced_[limit_of[account]] = accounts.FirstUnpriced(account);
  };

  bool needs_nodes = model_.rules->AnyConsolidation() || !model_.state.objects.buffers.empty() ||
                     AnyIsDue(model_) ||
                     std::any_of(model_.in_flight.steps.begin(), model_.in_flight.steps.end(),
                                 [](const InFlight::Step& step) {
                                   return !step.held.empty() || !step.launched.empty();
                                 });
  for (uint32_t account = 0; account < all.size(); ++account) {
    if (all[account].minimum == 0) continue;
    keep(account);
    needs_nodes = true;
  }
  std::vector<std::vector<Costs>> by_account;
  for (const ClusterModel::Group& group : model_.groups) {
    for (const Cost& cost : by_account.emplace_back(AccountCosts(group, accounts, all)).front()) {
      const quota::Account& account = all[cost.limit];
      if ((account.soft - account.worst) / cost.worst <= most_new_nodes) keep(cost.limit);
    }
  }
  for (GroupId id = 0; id < costs_.size(); ++id) {
    std::vector<Costs>& choices = costs_[id].choices;
    choices.resize(by_account[id].size(), Costs(choices[0]));
    for (size_t choice = 0; choice < choices.size(); ++choice) {
      for (Cost cost : by_account[id][choice]) {
        cost.limit = limit_of[cost.limit];
        if (cost.limit != kNone) choices[choice].push_back(cost);
      }
    }
    ChargeAsUnrolled(id, accounts, draft);
    if (model_.groups[id].CloudPicksVariant()) StartZoneRotation(id, draft);
  }
  for (NodeId node = 0; needs_nodes && node < entries_of_node_.size(); ++node) {
    for (const quota::Charge& charge : accounts.OfRegisteredNode(model_.NodeOf(node).meta.name)) {
      if (limit_of[charge.account] != kNone)
        entries_of_node_[node].push_back({limit_of[charge.account], charge.amount});
    }
  }
}

// No flag lowers a charge, of new nodes or of those that the tracker has counted as coming.
void Limits::ChargeAsUnrolled(GroupId id, const quota::Accounts& accounts, Draft& draft) {
  const ClusterModel::Group& group = model_.groups[id];
  const std::map<uint32_t, int64_t> rolled = RolledCharges(model_, group, accounts);
  if (rolled.empty()) return;
  const int64_t coming = int64_t{group.spec->upcoming} + group.spec->doubtful;
  for (size_t zone = 0; zone < costs_[id].choices.size(); ++zone) {
    for (Cost& cost : costs_[id].choices[zone]) {
      const TrackedLimit& limit = limits_[cost.limit];
      const auto found = rolled.find(limit.account);
      if (found == rolled.end() || found->second <= cost.likely) continue;
      const int64_t more = std::min(
          SaturatingProduct(found->second - cost.likely, group.forecast->CountIn(zone, coming)),
          draft.Tally(limit.margin));
      draft.Adjust(limit.settled, more);
      draft.Adjust(limit.margin, -more);
      cost.likely = found->second;
    }
  }
}

// The tracker has assigned zones to the upcoming and doubtful nodes.
void Limits::StartZoneRotation(GroupId group, Draft& draft) {
  GroupCosts& costs = costs_[group];
  const auto same = [](const Cost& a, const Cost& b) { return a.likely == b.likely; };
  costs.by_zone = std::any_of(costs.choices.begin(), costs.choices.end(), [&](const Costs& zone) {
    return !std::equal(zone.begin(), zone.end(), costs.choices[0].begin(), same);
  });
  const NodeGroup& spec = *model_.groups[group].spec;
  costs.assigned = draft.NewTally(int64_t{spec.upcoming} + spec.doubtful);
}

const Limits::Costs& Limits::CostsOf(const Draft& draft, GroupId id, TemplateId picked,
                                     int64_t ahead) const {
  const GroupCosts& costs = costs_[id];
  const ClusterModel::Group& group = model_.groups[id];
  if (group.picks)
    return costs.choices[model_.kinds[picked == kNone ? group.kind : picked].variant];
  return costs
      .choices[costs.by_zone ? group.forecast->ZoneAt(draft.Tally(costs.assigned) + ahead) : 0];
}

int64_t Limits::LikelyCostOfNext(const Draft& draft, GroupId group, size_t index,
                                 int64_t count) const {
  const GroupCosts& costs = costs_[group];
  const VariantForecast& forecast = *model_.groups[group].forecast;
  const int64_t ordinal = draft.Tally(costs.assigned);
  int64_t sum = 0;
  for (size_t zone = 0; zone < costs.choices.size(); ++zone) {
    const int64_t nodes = forecast.CountIn(zone, ordinal + count) - forecast.CountIn(zone, ordinal);
    sum = SaturatingSum(sum, SaturatingProduct(costs.choices[zone][index].likely, nodes));
  }
  return sum;
}

int64_t Limits::NodesThatFit(const Draft& draft, const Cost& cost) const {
  const TrackedLimit& limit = limits_[cost.limit];
  const int64_t soft = std::max<int64_t>(limit.bounds.soft - draft.Tally(limit.settled), 0);
  const int64_t hard = std::max<int64_t>(limit.bounds.hard - draft.Tally(limit.peak), 0);
  if (cost.likely == cost.worst) return std::min(soft, hard) / cost.worst;
  return std::min(cost.likely == 0 ? quota::kUnlimited : soft / cost.likely, hard / cost.worst);
}

int64_t Limits::NodesThatFit(const Draft& draft, GroupId group, TemplateId picked,
                             size_t index) const {
  const Cost& cost = CostsOf(draft, group, picked, 0)[index];
  if (!costs_[group].by_zone) return NodesThatFit(draft, cost);
  const TrackedLimit& limit = limits_[cost.limit];
  const int64_t room = std::max<int64_t>(limit.bounds.soft - draft.Tally(limit.settled), 0);
  int64_t fit = 0;
  int64_t most = std::min<int64_t>(NodesThatFit(draft, {cost.limit, 0, cost.worst}),
                                   model_.groups[group].spec->max_size);
  if (LikelyCostOfNext(draft, group, index, most) <= room) return most;
  while (fit < most) {
    const int64_t middle = (fit + most + 1) / 2;
    if (LikelyCostOfNext(draft, group, index, middle) <= room) {
      fit = middle;
    } else {
      most = middle - 1;
    }
  }
  return fit;
}

int64_t Limits::Headroom(const Draft& draft, GroupId id, TemplateId picked,
                         kube::ScaleReason reason) const {
  const ClusterModel::Group& group = model_.groups[id];
  if (!group.CanGrow()) return 0;
  if (group.picks && picked == kNone) {
    int64_t most = 0;
    for (const TemplateId kind : group.variant_kinds) {
      if (kind != kNone) most = std::max(most, Headroom(draft, id, kind, reason));
    }
    return most;
  }
  const Costs& costs = CostsOf(draft, id, picked, 0);
  const bool by_zone = costs_[id].by_zone;
  int64_t nodes = draft.Tally(may_add_);
  for (size_t i = 0; i < costs.size(); ++i) {
    if (limits_[costs[i].limit].bounds.exempt.Has(reason)) continue;
    nodes = std::min(nodes,
                     by_zone ? NodesThatFit(draft, id, picked, i) : NodesThatFit(draft, costs[i]));
  }
  return nodes < Step(draft, id) ? 0 : nodes;
}

void Limits::Grow(Draft& draft, GroupId group, int64_t count, TemplateId picked) const {
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const bool by_zone = costs_[group].by_zone;
  for (size_t i = 0; i < costs.size(); ++i) {
    const TrackedLimit& limit = limits_[costs[i].limit];
    const int64_t likely =
        by_zone ? LikelyCostOfNext(draft, group, i, count) : costs[i].likely * count;
    const int64_t worst = costs[i].worst * count;
    draft.Adjust(limit.settled, likely);
    draft.Adjust(limit.peak, worst);
    if (worst != likely) draft.Adjust(limit.margin, worst - likely);
  }
  if (by_zone) draft.Adjust(costs_[group].assigned, count);
  if (model_.options.scale_up.max_nodes) draft.Adjust(may_add_, -count);
}

int64_t Limits::Step(const Draft& draft, GroupId group) const {
  if (!model_.groups[group].spec->zero_or_max) return 1;
  return std::max<int64_t>(NodesThatFit(draft, {group, 1}), 1);
}

void Limits::Release(Draft& draft, NodeId node, int64_t delta) const {
  for (const Entry entry : entries_of_node_[node]) {
    draft.Adjust(limits_[entry.limit].settled, -delta * entry.amount);
    draft.Adjust(limits_[entry.limit].peak, -delta * entry.amount);
  }
}

std::optional<Reason> Limits::Obstacle(const Draft& draft, GroupId group, TemplateId picked,
                                       kube::ScaleReason launch) const {
  const NodeGroup& spec = *model_.groups[group].spec;
  const quota::Accounts accounts(*model_.tracker);
  const int64_t step = Step(draft, group);
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const Cost* first = nullptr;
  for (size_t i = 0; i < costs.size(); ++i) {
    const uint32_t account = limits_[costs[i].limit].account;
    if (account == kNoAccount && costs[i].limit != group) continue;
    if (limits_[costs[i].limit].bounds.exempt.Has(launch)) continue;
    if (NodesThatFit(draft, group, picked, i) >= step) continue;
    if (first == nullptr || accounts.Precedes(account, limits_[first->limit].account))
      first = &costs[i];
    if (costs[i].limit == group) break;
  }
  if (first == nullptr) {
    if (!spec.backoff.empty()) return Reason{spec.name, "Backoff", spec.backoff};
    if (draft.Tally(may_add_) >= step) return std::nullopt;
    return Reason{spec.name, "ScaleUpLimitReached",
                  "--max-nodes-per-scaleup allows no more in this scale-up"};
  }
  const TrackedLimit& limit = limits_[first->limit];
  const int64_t likely = costs_[group].by_zone
                             ? LikelyCostOfNext(draft, group, first - costs.data(), step)
                             : SaturatingProduct(first->likely, step);
  const int64_t worst = SaturatingProduct(first->worst, step);
  const int64_t peak = draft.Tally(limit.peak);
  const int64_t margin = draft.Tally(limit.margin);
  // A limit that is only hard is named with the figures that it counts.
  const bool soft = likely > std::max<int64_t>(limit.bounds.soft - draft.Tally(limit.settled), 0) &&
                    (limit.bounds.soft < limit.bounds.hard || (worst == likely && margin == 0));
  const bool likely_fits = likely <= std::max<int64_t>(limit.bounds.hard - (peak - margin), 0);
  Reason reason = Describe(
      soft ? Breach{Side::kSoft, first->limit, draft.Tally(limit.settled), likely, false, {group}}
           : Breach{Side::kHard, first->limit, peak, worst, likely_fits, {group}});
  reason.node_group = spec.name;
  return reason;
}

std::vector<Limits::Flow> Limits::FlowsOf(const Draft& draft, const Disruption& disruption) const {
  std::vector<Flow> parts;
  for (const NodeId node : disruption.remove) {
    for (const Entry entry : entries_of_node_[node]) parts.push_back({entry.limit, entry.amount});
  }
  for (auto group = disruption.add.begin(); group != disruption.add.end(); ++group) {
    const int64_t ahead =
        costs_[*group].by_zone ? std::count(disruption.add.begin(), group, *group) : 0;
    for (const Cost& cost : CostsOf(draft, *group, disruption.picked, ahead))
      parts.push_back({cost.limit, 0, cost.likely, cost.worst, cost.least});
  }
  std::sort(parts.begin(), parts.end(),
            [](const Flow& a, const Flow& b) { return a.limit < b.limit; });
  std::vector<Flow> flows;
  flows.reserve(parts.size());
  for (const Flow& part : parts) {
    if (flows.empty() || flows.back().limit != part.limit) {
      flows.push_back(part);
      continue;
    }
    for (const auto field : {&Flow::out, &Flow::likely, &Flow::worst, &Flow::least})
      flows.back().*field = SaturatingSum(flows.back().*field, part.*field);
  }
  return flows;
}

std::optional<Breach> Limits::Check(const Draft& draft, const Disruption& disruption) const {
  std::optional<Breach> hard;
  for (const Flow& flow : FlowsOf(draft, disruption)) {
    const TrackedLimit& limit = limits_[flow.limit];
    const int64_t fall = flow.out - flow.least;
    if (fall > 0 && limit.bounds.minimum > 0 &&
        draft.Tally(limit.lowest) - fall < limit.bounds.minimum) {
      return Breach{Side::kMinimum, flow.limit, draft.Tally(limit.lowest), fall};
    }
    if (limit.bounds.exempt.Has(disruption.reason)) continue;
    const int64_t rise = flow.likely - flow.out;
    if (rise > 0 && rise > limit.bounds.soft - draft.Tally(limit.settled)) {
      // Less what goes, an unknown price would pass for a known one.
      const bool unpriced = limit.bounds.is_on_price && flow.likely >= quota::kUnknownPrice;
      return Breach{
          Side::kSoft, flow.limit,    draft.Tally(limit.settled), unpriced ? flow.likely : rise,
          false,       disruption.add};
    }
    const int64_t freed = disruption.order == Replacement::Order::kLaunchFirst ? 0 : flow.out;
    const int64_t peak = draft.Tally(limit.peak);
    if (!hard && flow.worst > 0 && flow.worst - freed > limit.bounds.hard - peak) {
      const int64_t likely_room = limit.bounds.hard - (peak - draft.Tally(limit.margin));
      hard = Breach{Side::kHard,
                    flow.limit,
                    peak,
                    flow.worst,
                    flow.likely == 0 || flow.likely - freed <= likely_room,
                    disruption.add};
    }
  }
  return hard;
}

void Limits::AddToPeak(Draft& draft, const Flow& flow, Replacement::Order order) const {
  const int64_t freed = order == Replacement::Order::kLaunchFirst ? 0 : flow.out;
  const int64_t worst = std::max<int64_t>(flow.worst - freed, 0);
  const int64_t likely = std::max<int64_t>(flow.likely - freed, 0);
  draft.Adjust(limits_[flow.limit].peak, worst);
  if (worst != likely) draft.Adjust(limits_[flow.limit].margin, worst - likely);
}

void Limits::AdvanceZoneRotation(Draft& draft, const Disruption& disruption) const {
  for (const GroupId group : disruption.add) {
    if (costs_[group].by_zone) draft.Adjust(costs_[group].assigned, 1);
  }
}

void Limits::Charge(Draft& draft, const Disruption& disruption) const {
  for (const Flow& flow : FlowsOf(draft, disruption)) {
    const TrackedLimit& limit = limits_[flow.limit];
    draft.Adjust(limit.settled, std::max<int64_t>(flow.likely - flow.out, 0));
    AddToPeak(draft, flow, disruption.order);
    draft.Adjust(limit.lowest, std::min<int64_t>(flow.least - flow.out, 0));
  }
  AdvanceZoneRotation(draft, disruption);
}

std::string Limits::Unpriced(const Breach& breach) const {
  if (!limits_[breach.limit].bounds.is_on_price) return "";
  if (breach.needed < quota::kUnknownPrice)
    return breach.used < quota::kUnknownPrice ? "" : FindOr(unpriced_, breach.limit);
  for (const GroupId id : breach.growing) {
    const NodeGroup& group = *model_.groups[id].spec;
    if (group.variants.empty() && quota::PriceAmount(group.price_per_hour) >= quota::kUnknownPrice)
      return "a new node of group " + group.name;
    for (const NodeVariant& variant : group.variants) {
      if (quota::PriceAmount(KnownPrice(group, &variant)) >= quota::kUnknownPrice)
        return absl::StrCat("a variant of group ", group.name, " (", DescribeVariant(variant), ")");
    }
  }
  return "";
}

Reason Limits::Describe(const Breach& breach) const {
  const TrackedLimit& limit = limits_[breach.limit];
  if (breach.limit < model_.groups.size()) {
    const NodeGroup& group = *model_.groups[breach.limit].spec;
    if (breach.side == Side::kMinimum) {
      return {"", "MinSizeReached",
              absl::StrCat("group ", group.name, " is at its minimum size of ", group.min_size)};
    }
    return {"", "MaxSizeReached",
            absl::StrCat("group ", group.name, " is at its maximum size of ", group.max_size)};
  }
  if (limit.account == kNoAccount)
    return {"", "ClusterLimitReached", "the plan adds too many nodes"};

  const quota::Accounts accounts(*model_.tracker);
  const quota::Bound bound = breach.side == Side::kHard ? quota::Bound::kHard : quota::Bound::kSoft;
  quota::Refusal refusal = accounts.Describe(limit.account, bound, breach.used, breach.needed);
  const bool total = refusal.quota.empty();
  const std::string what =
      total ? TotalFlag(refusal.resource) : absl::StrCat("quota ", refusal.quota);
  if (breach.side == Side::kMinimum) {
    const kube::Quantity minimum =
        accounts.Describe(limit.account, bound, limit.bounds.minimum, 0).used;
    return {"", "ClusterMinimumReached",
            absl::StrCat(what, " keeps ", refusal.resource, " at ", minimum.ToString(),
                         " or more: ", refusal.used.ToString(), " left, ",
                         refusal.needed.ToString(), " would go")};
  }
  refusal.unpriced = Unpriced(breach);
  if (!refusal.unpriced.empty()) {
    std::string message =
        absl::StrCat(what, " limits ", refusal.resource, " to ", refusal.limit.ToString(),
                     ", and no price is known for ", refusal.unpriced);
    return {"", "QuotaExceeded", std::move(message), std::move(refusal)};
  }
  std::string message =
      absl::StrCat(what, " limits ", refusal.resource, " to ", refusal.limit.ToString(),
                   refusal.hard ? " (hard): " : ": ", refusal.used.ToString(), " used, ",
                   refusal.needed.ToString(), " more needed");
  refusal.worst_case = breach.worst_case;
  if (breach.worst_case)
    message += " in the worst case, where each new node is the variant that costs this limit most";
  return {"", total ? "ClusterLimitReached" : "QuotaExceeded", std::move(message),
          std::move(refusal)};
}

}  // namespace plimsoll::autoscaler

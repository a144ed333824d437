#include "autoscaler/model/limits.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/node_template.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/model/accounts_in_reach.h"
#include "base/lookup.h"
#include "kube/well_known.h"
#include "quota/amount.h"
#include "quota/charge_table.h"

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

int64_t AmountIn(const std::vector<quota::Charge>& charges, uint32_t limit) {
  for (const quota::Charge& charge : charges) {
    if (charge.accounts.Has(limit)) return charge.amount;
  }
  return 0;
}

// Divides the limits that any of the variants is charged to into sets that each is charged alike.
std::vector<quota::SparseBits> AlikeLimits(absl::Span<const std::vector<quota::Charge>> variants) {
  std::vector<quota::SparseBits> sets;
  for (const std::vector<quota::Charge>& charges : variants) {
    for (const quota::Charge& charge : charges) {
      quota::SparseBits rest = charge.accounts;
      for (size_t i = 0, count = sets.size(); i < count && !rest.empty(); ++i) {
        const quota::SparseBits common = rest.Extract(sets[i]);
        if (!common.empty() && common != sets[i]) sets.push_back(sets[i].Extract(common));
      }
      if (!rest.empty()) sets.push_back(std::move(rest));
    }
  }
  return sets;
}

// The group's template, or its variants and then the likely one of each zone.
std::vector<quota::Variant> ChargedVariants(const ClusterModel::Group& group) {
  if (group.kind == kNone) return {};
  if (!group.forecast) return {{&*group.spec->node_template, {}, group.spec->price_per_hour}};
  std::vector<quota::Variant> variants;
  for (const NodeVariant& variant : group.spec->variants)
    variants.push_back(ForTracker(*group.spec, variant));
  for (size_t zone = 0; zone < group.zone_kinds.size(); ++zone)
    variants.push_back(ForTracker(*group.spec, group.forecast->LikelyIn(zone)));
  return variants;
}

// The machine types and zones that only a roll keeps from being expected.
std::vector<size_t> RolledVariants(const ClusterModel& model, const ClusterModel::Group& group) {
  std::vector<size_t> rolled;
  const std::vector<kube::Selector>& rolls = model.rules->roll_selectors();
  if (rolls.empty() || !group.CloudPicksVariant()) return rolled;
  for (size_t i = 0; i < group.spec->variants.size(); ++i) {
    const NodeVariant& variant = group.spec->variants[i];
    const auto is_rolled = [&](const auto& label) {
      return (IsTopologyLabel(label.first) || IsMachineLabel(label.first, model.state.gpu_label)) &&
             SelectsLabel(rolls, label.first, variant.node.meta.labels);
    };
    if (variant.unlikely && absl::c_any_of(variant.node.meta.labels, is_rolled))
      rolled.push_back(i);
  }
  return rolled;
}

bool AnyIsDue(const ClusterModel& model) {
  return model.rules->AnyRoll() &&
         absl::c_any_of(model.state.objects.nodes,
                        [&](const kube::Node& node) { return model.rules->DueFor(node).Any(); });
}

// Whether a node may go with others coming in its place.
bool MayReplace(const ClusterModel& model) {
  return model.rules->AnyConsolidation() || !model.state.objects.buffers.empty() ||
         AnyIsDue(model) || absl::c_any_of(model.in_flight.steps, [](const InFlight::Step& step) {
           return !step.held.empty() || !step.launched.empty();
         });
}

}  // namespace

Limits::Limits(const ClusterModel& model, int64_t most_new_nodes, Draft& draft)
    : model_(model),
      may_add_(draft.NewTally(model.options.scale_up.max_nodes.value_or(kNoCap))),
      costs_(model.groups.size()),
      charges_of_node_(model.group_of.size()) {
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    const ClusterModel::Group& group = model.groups[id];
    const NodeGroup& spec = *group.spec;
    const int64_t instances = std::ssize(group.members) + spec.upcoming + spec.doubtful;
    AddLimit({spec.max_size, spec.max_size, spec.min_size, instances}, kNoAccount, draft);
    for (const NodeId node : group.members)
      charges_of_node_[node].push_back({quota::SparseBits::Of(id), 1});
  }
  const uint32_t new_nodes = AddLimit({most_new_nodes, most_new_nodes}, kNoAccount, draft);
  for (GroupId id = 0; id < costs_.size(); ++id) {
    costs_[id].limits = {quota::SparseBits::Of(id), quota::SparseBits::Of(new_nodes)};
    costs_[id].choices = {Costs(2, Cost{1})};
  }
  AddAccounts(most_new_nodes, draft);
  // A doubtful instance may be gone at any time, so it holds up no minimum.
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    const int32_t doubtful = model.groups[id].spec->doubtful;
    if (doubtful == 0) continue;
    for (size_t i = 0; i < costs_[id].limits.size(); ++i) {
      const int64_t worst = costs_[id].choices[0][i].worst;
      for (const uint32_t limit : costs_[id].limits[i]) {
        const Draft::TallyId lowest = limits_[limit].lowest;
        draft.Adjust(lowest, -std::min(worst, draft.Tally(lowest) / doubtful) * doubtful);
      }
    }
  }

  for (NodeId node = 0; node < charges_of_node_.size(); ++node) {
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
  const auto limit = static_cast<uint32_t>(limits_.size());
  limits_.push_back({bounds, account, limit, draft.NewTally(bounds.used),
                     draft.NewTally(bounds.worst), draft.NewTally(bounds.used),
                     draft.NewTally(bounds.worst - bounds.used)});
  return limit;
}

void Limits::AddAccounts(int64_t most_new_nodes, Draft& draft) {
  const quota::Accounts accounts(*model_.tracker);
  const std::vector<quota::Account> all = accounts.All();
  std::vector<quota::Variant> variants;
  std::vector<GroupId> group_of_row;
  for (GroupId id = 0; id < costs_.size(); ++id) {
    absl::c_move(ChargedVariants(model_.groups[id]), std::back_inserter(variants));
    group_of_row.resize(variants.size(), id);
  }
  quota::ChargeTable table = accounts.OfVariants(variants);

  const auto first_limit = static_cast<uint32_t>(limits_.size());
  std::vector<uint32_t> kept;
  for (const auto [account, order] :
       AccountsInReach(accounts, all, table, group_of_row, most_new_nodes)) {
    kept.push_back(account);
    const uint32_t limit = AddLimit(all[account], account, draft);
    limits_[limit].order = first_limit + order;
    if (all[account].is_on_price) unpriced_[limit] = accounts.FirstUnpriced(account);
  }

  std::vector<Charges> charges = table.ChargesTo(kept, first_limit);
  for (size_t begin = 0, end = 0; begin < charges.size(); begin = end) {
    const GroupId id = group_of_row[begin];
    while (end < charges.size() && group_of_row[end] == id) ++end;
    const absl::Span<const Charges> of_group(&charges[begin], end - begin);
    AddCosts(id, of_group);
    ChargeAsUnrolled(id, of_group, draft);
    for (size_t row = begin; row < end; ++row) charges[row].clear();  // They may be most of memory.
    if (model_.groups[id].CloudPicksVariant()) StartZoneRotation(id, draft);
  }
  const auto has_minimum = [&](uint32_t account) { return all[account].minimum > 0; };
  if (!kept.empty() && (absl::c_any_of(kept, has_minimum) || MayReplace(model_)))
    AddNodeCharges(kept, first_limit);
}

void Limits::AddNodeCharges(const std::vector<uint32_t>& accounts, size_t first_limit) {
  std::vector<std::string_view> names(charges_of_node_.size());
  for (NodeId node = 0; node < names.size(); ++node) names[node] = model_.NodeOf(node).meta.name;
  std::vector<Charges> charges =
      quota::Accounts(*model_.tracker).OfRegisteredNodes(names).ChargesTo(accounts, first_limit);
  for (NodeId node = 0; node < names.size(); ++node)
    absl::c_move(charges[node], std::back_inserter(charges_of_node_[node]));
}

void Limits::AddCosts(GroupId id, absl::Span<const Charges> variants) {
  const ClusterModel::Group& group = model_.groups[id];
  const auto possible = variants.first(variants.size() - group.zone_kinds.size());
  const auto likely = group.CloudPicksVariant() ? variants.last(group.zone_kinds.size()) : possible;
  GroupCosts& costs = costs_[id];
  costs.choices.resize(likely.size(), Costs(costs.choices[0]));
  for (quota::SparseBits& limits : AlikeLimits(variants)) {
    const uint32_t limit = *limits.begin();
    int64_t least = quota::kUnlimited;
    int64_t worst = 0;
    for (const Charges& variant : possible) {
      const int64_t amount = AmountIn(variant, limit);
      least = std::min(least, amount);
      worst = std::max(worst, amount);
    }
    if (worst == 0) continue;
    // Any variant that has no price blocks a soft limit too, unless the plan can pick another.
    const bool unpriced =
        limits_[limit].bounds.is_on_price && worst >= quota::kUnknownPrice && !group.picks;
    for (size_t choice = 0; choice < likely.size(); ++choice) {
      costs.choices[choice].push_back(
          {unpriced ? worst : std::min(AmountIn(likely[choice], limit), worst), worst, least});
    }
    costs.limits.push_back(std::move(limits));
  }
}

// No flag lowers a charge, of new nodes or of those that the tracker has counted as coming.
void Limits::ChargeAsUnrolled(GroupId id, absl::Span<const Charges> variants, Draft& draft) {
  const ClusterModel::Group& group = model_.groups[id];
  const std::vector<size_t> rolled = RolledVariants(model_, group);
  if (rolled.empty()) return;
  const int64_t coming = int64_t{group.spec->upcoming} + group.spec->doubtful;
  GroupCosts& costs = costs_[id];
  for (size_t i = 0; i < costs.limits.size(); ++i) {
    int64_t most = 0;
    for (const size_t variant : rolled)
      most = std::max(most, AmountIn(variants[variant], *costs.limits[i].begin()));
    for (size_t zone = 0; zone < costs.choices.size(); ++zone) {
      int64_t& likely = costs.choices[zone][i].likely;
      if (most <= likely) continue;
      const int64_t rise = SaturatingProduct(most - likely, group.forecast->CountIn(zone, coming));
      for (const uint32_t limit : costs.limits[i]) {
        const int64_t more = std::min(rise, draft.Tally(limits_[limit].margin));
        draft.Adjust(limits_[limit].settled, more);
        draft.Adjust(limits_[limit].margin, -more);
      }
      likely = most;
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

inline Limits::Room Limits::RoomUnder(const Draft& draft, const TrackedLimit& limit) const {
  return {std::max<int64_t>(limit.bounds.soft - draft.Tally(limit.settled), 0),
          std::max<int64_t>(limit.bounds.hard - draft.Tally(limit.peak), 0)};
}

int64_t Limits::NodesThatFit(const Draft& draft, GroupId group, const Costs& costs, size_t index,
                             Room room) const {
  const Cost& cost = costs[index];
  if (!costs_[group].by_zone) {
    if (cost.likely == cost.worst) return std::min(room.soft, room.hard) / cost.worst;
    return std::min(cost.likely == 0 ? quota::kUnlimited : room.soft / cost.likely,
                    room.hard / cost.worst);
  }
  int64_t fit = 0;
  int64_t most = std::min<int64_t>(room.hard / cost.worst, model_.groups[group].spec->max_size);
  if (LikelyCostOfNext(draft, group, index, most) <= room.soft) return most;
  while (fit < most) {
    const int64_t middle = (fit + most + 1) / 2;
    if (LikelyCostOfNext(draft, group, index, middle) <= room.soft) {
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
  for (size_t i = 0; i < costs.size() && nodes != 0; ++i) {
    Room least = {quota::kUnlimited, quota::kUnlimited};
    bool any_checked = false;
    for (const uint32_t limit : costs_[id].limits[i]) {
      if (limits_[limit].bounds.exempt.Has(reason)) continue;
      const Room room = RoomUnder(draft, limits_[limit]);
      least = {std::min(least.soft, room.soft), std::min(least.hard, room.hard)};
      any_checked = true;
      if (least.hard < costs[i].worst || least.soft < (by_zone ? 0 : costs[i].likely)) return 0;
    }
    if (any_checked) nodes = std::min(nodes, NodesThatFit(draft, id, costs, i, least));
  }
  return nodes < Step(draft, id) ? 0 : nodes;
}

void Limits::Grow(Draft& draft, GroupId group, int64_t count, TemplateId picked) const {
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const bool by_zone = costs_[group].by_zone;
  for (size_t i = 0; i < costs.size(); ++i) {
    const int64_t likely =
        by_zone ? LikelyCostOfNext(draft, group, i, count) : costs[i].likely * count;
    const int64_t worst = costs[i].worst * count;
    for (const uint32_t limit : costs_[group].limits[i]) {
      draft.Adjust(limits_[limit].settled, likely);
      draft.Adjust(limits_[limit].peak, worst);
      if (worst != likely) draft.Adjust(limits_[limit].margin, worst - likely);
    }
  }
  if (by_zone) draft.Adjust(costs_[group].assigned, count);
  if (model_.options.scale_up.max_nodes) draft.Adjust(may_add_, -count);
}

int64_t Limits::Step(const Draft& draft, GroupId group) const {
  if (!model_.groups[group].spec->zero_or_max) return 1;
  const Room room = RoomUnder(draft, limits_[group]);
  return std::max<int64_t>(std::min(room.soft, room.hard), 1);
}

void Limits::Release(Draft& draft, NodeId node, int64_t delta) const {
  for (const quota::Charge& charge : charges_of_node_[node]) {
    for (const uint32_t limit : charge.accounts) {
      draft.Adjust(limits_[limit].settled, -delta * charge.amount);
      draft.Adjust(limits_[limit].peak, -delta * charge.amount);
    }
  }
}

std::optional<std::pair<uint32_t, size_t>> Limits::FirstToRefuse(const Draft& draft, GroupId group,
                                                                 const Costs& costs, int64_t count,
                                                                 kube::ScaleReason reason) const {
  const auto refuses = [&](uint32_t limit, size_t index) {
    return !limits_[limit].bounds.exempt.Has(reason) &&
           NodesThatFit(draft, group, costs, index, RoomUnder(draft, limits_[limit])) < count;
  };
  if (refuses(group, 0)) return {{group, 0}};
  const quota::Accounts accounts(*model_.tracker);
  std::optional<std::pair<uint32_t, size_t>> first;
  for (size_t i = 0; i < costs.size(); ++i) {
    for (const uint32_t limit : costs_[group].limits[i]) {
      const uint32_t account = limits_[limit].account;
      if (account == kNoAccount || !refuses(limit, i)) continue;
      if (!first || accounts.Precedes(account, limits_[first->first].account)) first = {limit, i};
      break;  // A set is on one resource, so it is in the order of Precedes.
    }
  }
  return first;
}

std::optional<Reason> Limits::Obstacle(const Draft& draft, GroupId group, TemplateId picked,
                                       kube::ScaleReason launch) const {
  const NodeGroup& spec = *model_.groups[group].spec;
  const int64_t step = Step(draft, group);
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const auto first = FirstToRefuse(draft, group, costs, step, launch);
  if (!first) {
    if (!spec.backoff.empty()) return Reason{spec.name, "Backoff", spec.backoff};
    if (draft.Tally(may_add_) >= step) return std::nullopt;
    return Reason{spec.name, "ScaleUpLimitReached",
                  "--max-nodes-per-scaleup allows no more in this scale-up"};
  }
  const auto [id, index] = *first;
  const TrackedLimit& limit = limits_[id];
  const int64_t likely = costs_[group].by_zone ? LikelyCostOfNext(draft, group, index, step)
                                               : SaturatingProduct(costs[index].likely, step);
  const int64_t worst = SaturatingProduct(costs[index].worst, step);
  const int64_t peak = draft.Tally(limit.peak);
  const int64_t margin = draft.Tally(limit.margin);
  // A limit that is only hard is named with the figures that it counts.
  const bool soft = likely > std::max<int64_t>(limit.bounds.soft - draft.Tally(limit.settled), 0) &&
                    (limit.bounds.soft < limit.bounds.hard || (worst == likely && margin == 0));
  const bool likely_fits = likely <= std::max<int64_t>(limit.bounds.hard - (peak - margin), 0);
  Reason reason =
      Describe(soft ? Breach{Side::kSoft, id, draft.Tally(limit.settled), likely, false, {group}}
                    : Breach{Side::kHard, id, peak, worst, likely_fits, {group}});
  reason.node_group = spec.name;
  return reason;
}

std::vector<Limits::Flow> Limits::FlowsOf(const Draft& draft, const Disruption& disruption) const {
  std::vector<Flow> parts;
  for (const NodeId node : disruption.remove) {
    for (const quota::Charge& charge : charges_of_node_[node]) {
      for (const uint32_t limit : charge.accounts) parts.push_back({limit, charge.amount});
    }
  }
  for (auto group = disruption.add.begin(); group != disruption.add.end(); ++group) {
    const int64_t ahead =
        costs_[*group].by_zone ? std::count(disruption.add.begin(), group, *group) : 0;
    const Costs& costs = CostsOf(draft, *group, disruption.picked, ahead);
    for (size_t i = 0; i < costs.size(); ++i) {
      for (const uint32_t limit : costs_[*group].limits[i])
        parts.push_back({limit, 0, costs[i].likely, costs[i].worst, costs[i].least});
    }
  }
  std::sort(parts.begin(), parts.end(), [&](const Flow& a, const Flow& b) {
    return limits_[a.limit].order < limits_[b.limit].order;
  });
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

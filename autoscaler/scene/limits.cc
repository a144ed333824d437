#include "autoscaler/scene/limits.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_template.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/well_known.h"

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

// `charges` are sorted by account.
int64_t AmountIn(const std::vector<quota::Charge>& charges, uint32_t account) {
  const auto found = std::partition_point(
      charges.begin(), charges.end(), [&](const quota::Charge& c) { return c.account < account; });
  return found != charges.end() && found->account == account ? found->amount : 0;
}

// What a new node would add to each account as a machine type or in a zone that only --roll-nodes
// keeps from being expected: the most, if there are several.
std::map<uint32_t, int64_t> RolledCharges(const Scene& scene, const Scene::Group& group,
                                          const quota::Accounts& books) {
  std::map<uint32_t, int64_t> most;
  const std::optional<kube::Selector>& roll = scene.options.replace.roll;
  if (!roll || !group.IsDealt()) return most;
  for (const NodeVariant& variant : group.spec->variants) {
    const auto selects = [&](const kube::Requirement& r) {
      return (IsTopologyLabel(r.key) || IsMachineLabel(r.key, scene.state.gpu_label)) &&
             SelectsLabel(*roll, r.key, variant.node.meta.labels);
    };
    if (!variant.unlikely ||
        std::none_of(roll->requirements.begin(), roll->requirements.end(), selects))
      continue;
    for (const quota::Charge& charge : books.OfVariant({&variant.node, variant.unsure_labels}))
      most[charge.account] = std::max(most[charge.account], charge.amount);
  }
  return most;
}

}  // namespace

Limits::Limits(const Scene& scene, int64_t most_new_nodes, Draft& draft)
    : scene_(scene),
      may_add_(draft.NewTally(scene.options.scale_up.max_nodes.value_or(kNoCap))),
      costs_(scene.groups.size()),
      entries_of_node_(scene.group_of.size()) {
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    const Scene::Group& group = scene.groups[id];
    const NodeGroup& spec = *group.spec;
    const int64_t instances = std::ssize(group.members) + spec.upcoming + spec.doubtful;
    AddLine({spec.max_size, spec.max_size, spec.min_size, instances}, kNoAccount, draft);
    costs_[id].choices[0].push_back({id, 1});
    for (const NodeId node : group.members) entries_of_node_[node].push_back({id, 1});
  }
  const uint32_t new_nodes = AddLine({most_new_nodes, most_new_nodes}, kNoAccount, draft);
  for (GroupCosts& costs : costs_) costs.choices[0].push_back({new_nodes, 1});
  AddAccounts(most_new_nodes, draft);
  // A doubtful instance may be gone at any time, so it holds up no minimum.
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    const int32_t doubtful = scene.groups[id].spec->doubtful;
    if (doubtful == 0) continue;
    for (const Cost& cost : costs_[id].choices[0]) {
      const Draft::TallyId trough = lines_[cost.line].trough;
      draft.Adjust(trough, -std::min(cost.worst, draft.Tally(trough) / doubtful) * doubtful);
    }
  }

  for (NodeId node = 0; node < entries_of_node_.size(); ++node) {
    if (scene.node_states[node] == Scene::NodeState::kLeaving) Charge(draft, {{node}});
  }
  for (const Underway::Step& step : scene.underway.steps) ChargeUnderway(step, draft);
}

// The tracker has counted both the old nodes and the launched ones, and none of those held.
void Limits::ChargeUnderway(const Underway::Step& step, Draft& draft) const {
  Swap swap;
  for (const std::string& name : step.remove) {
    const NodeId node = scene_.snapshot->FindNode(name);
    if (node != kNone) swap.remove.push_back(node);
  }
  const auto add = [&](const std::vector<ScaleUp>& ups) {
    for (const ScaleUp& up : ups) {
      const GroupId group = scene_.FindGroup(up.node_group);
      if (group != kNone) swap.add.insert(swap.add.end(), up.delta, group);
    }
  };
  add(step.held);
  for (const Flow& flow : FlowsOf(draft, swap)) {
    draft.Adjust(lines_[flow.line].settled, flow.likely);
    AddToPeak(draft, flow, step.order);
    draft.Adjust(lines_[flow.line].trough, flow.least);
  }
  const Swap held = {.add = swap.add};
  add(step.launched);
  for (const Flow& flow : FlowsOf(draft, swap))
    draft.Adjust(lines_[flow.line].settled, -std::min(flow.likely, flow.out));
  TakeTurns(draft, held);
}

uint32_t Limits::AddLine(const quota::Account& limits, uint32_t account, Draft& draft) {
  lines_.push_back({limits, account, draft.NewTally(limits.used), draft.NewTally(limits.worst),
                    draft.NewTally(limits.used), draft.NewTally(limits.worst - limits.used)});
  return static_cast<uint32_t>(lines_.size() - 1);
}

std::vector<Limits::Costs> Limits::AccountCosts(const Scene::Group& group,
                                                const quota::Accounts& books) {
  std::vector<Costs> choices;
  if (group.kind == kNone) return {{}};
  if (!group.forecast) {
    choices.emplace_back();
    for (const quota::Charge& charge : books.OfNewNode(*group.spec->node_template))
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
    likely.push_back(books.OfVariant({&variant.node, variant.unsure_labels}));
    for (const quota::Charge& charge : likely.back()) {
      Range& range = ranges[charge.account];
      range = {range.variants + 1, std::min(range.least, charge.amount),
               std::max(range.worst, charge.amount)};
    }
  }
  if (group.IsDealt()) likely.clear();
  for (size_t zone = 0; zone < group.zone_kinds.size(); ++zone) {
    const NodeVariant& variant = group.forecast->LikelyIn(zone);
    likely.push_back(books.OfVariant({&variant.node, variant.unsure_labels}));
  }
  for (const std::vector<quota::Charge>& charges : likely) {
    Costs& costs = choices.emplace_back();
    for (const auto& [account, range] : ranges) {
      costs.push_back({account, std::min(AmountIn(charges, account), range.worst), range.worst,
                       range.variants == group.spec->variants.size() ? range.least : 0});
    }
  }
  return choices;
}

void Limits::AddAccounts(int64_t most_new_nodes, Draft& draft) {
  const quota::Accounts books(*scene_.tracker);
  const std::vector<quota::Account> accounts = books.All();
  std::vector<uint32_t> line_of(accounts.size(), kNone);
  const auto keep = [&](uint32_t account) {
    if (line_of[account] == kNone) line_of[account] = AddLine(accounts[account], account, draft);
  };

  bool needs_nodes = scene_.options.replace.consolidate || scene_.options.replace.roll ||
                     std::any_of(scene_.underway.steps.begin(), scene_.underway.steps.end(),
                                 [](const Underway::Step& step) {
                                   return !step.held.empty() || !step.launched.empty();
                                 });
  for (uint32_t account = 0; account < accounts.size(); ++account) {
    if (accounts[account].minimum == 0) continue;
    keep(account);
    needs_nodes = true;
  }
  std::vector<std::vector<Costs>> by_account;
  for (const Scene::Group& group : scene_.groups) {
    for (const Cost& cost : by_account.emplace_back(AccountCosts(group, books)).front()) {
      const quota::Account& account = accounts[cost.line];
      if ((account.soft - account.worst) / cost.worst <= most_new_nodes) keep(cost.line);
    }
  }
  for (GroupId id = 0; id < costs_.size(); ++id) {
    std::vector<Costs>& choices = costs_[id].choices;
    choices.resize(by_account[id].size(), Costs(choices[0]));
    for (size_t choice = 0; choice < choices.size(); ++choice) {
      for (Cost cost : by_account[id][choice]) {
        cost.line = line_of[cost.line];
        if (cost.line != kNone) choices[choice].push_back(cost);
      }
    }
    ChargeAsUnrolled(id, books, draft);
    if (scene_.groups[id].IsDealt()) StartDealing(id, draft);
  }
  for (NodeId node = 0; needs_nodes && node < entries_of_node_.size(); ++node) {
    for (const quota::Charge& charge : books.OfRegisteredNode(scene_.NodeOf(node).meta.name)) {
      if (line_of[charge.account] != kNone)
        entries_of_node_[node].push_back({line_of[charge.account], charge.amount});
    }
  }
}

// No flag lowers a charge, of new nodes or of those that the tracker has counted as coming.
void Limits::ChargeAsUnrolled(GroupId id, const quota::Accounts& books, Draft& draft) {
  const Scene::Group& group = scene_.groups[id];
  const std::map<uint32_t, int64_t> rolled = RolledCharges(scene_, group, books);
  if (rolled.empty()) return;
  const int64_t coming = int64_t{group.spec->upcoming} + group.spec->doubtful;
  for (size_t zone = 0; zone < costs_[id].choices.size(); ++zone) {
    for (Cost& cost : costs_[id].choices[zone]) {
      const Line& line = lines_[cost.line];
      const auto found = rolled.find(line.account);
      if (found == rolled.end() || found->second <= cost.likely) continue;
      const int64_t more = std::min(
          SaturatingProduct(found->second - cost.likely, group.forecast->CountIn(zone, coming)),
          draft.Tally(line.margin));
      draft.Adjust(line.settled, more);
      draft.Adjust(line.margin, -more);
      cost.likely = found->second;
    }
  }
}

// The tracker has dealt zones to the upcoming and doubtful nodes.
void Limits::StartDealing(GroupId group, Draft& draft) {
  GroupCosts& costs = costs_[group];
  const auto same = [](const Cost& a, const Cost& b) { return a.likely == b.likely; };
  costs.by_turn = std::any_of(costs.choices.begin(), costs.choices.end(), [&](const Costs& zone) {
    return !std::equal(zone.begin(), zone.end(), costs.choices[0].begin(), same);
  });
  const NodeGroup& spec = *scene_.groups[group].spec;
  costs.turn = draft.NewTally(int64_t{spec.upcoming} + spec.doubtful);
}

const Limits::Costs& Limits::CostsOf(const Draft& draft, GroupId id, TemplateId picked,
                                     int64_t ahead) const {
  const GroupCosts& costs = costs_[id];
  const Scene::Group& group = scene_.groups[id];
  if (group.picks)
    return costs.choices[scene_.kinds[picked == kNone ? group.kind : picked].variant];
  return costs.choices[costs.by_turn ? group.forecast->ZoneAt(draft.Tally(costs.turn) + ahead) : 0];
}

int64_t Limits::LikelyDealt(const Draft& draft, GroupId group, size_t index, int64_t count) const {
  const GroupCosts& costs = costs_[group];
  const VariantForecast& forecast = *scene_.groups[group].forecast;
  const int64_t turn = draft.Tally(costs.turn);
  int64_t sum = 0;
  for (size_t zone = 0; zone < costs.choices.size(); ++zone) {
    const int64_t nodes = forecast.CountIn(zone, turn + count) - forecast.CountIn(zone, turn);
    sum = SaturatingSum(sum, SaturatingProduct(costs.choices[zone][index].likely, nodes));
  }
  return sum;
}

int64_t Limits::NodesThatFit(const Draft& draft, const Cost& cost) const {
  const Line& line = lines_[cost.line];
  const int64_t soft = std::max<int64_t>(line.limits.soft - draft.Tally(line.settled), 0);
  const int64_t hard = std::max<int64_t>(line.limits.hard - draft.Tally(line.peak), 0);
  if (cost.likely == cost.worst) return std::min(soft, hard) / cost.worst;
  return std::min(cost.likely == 0 ? quota::kUnlimited : soft / cost.likely, hard / cost.worst);
}

int64_t Limits::NodesThatFit(const Draft& draft, GroupId group, TemplateId picked,
                             size_t index) const {
  const Cost& cost = CostsOf(draft, group, picked, 0)[index];
  if (!costs_[group].by_turn) return NodesThatFit(draft, cost);
  const Line& line = lines_[cost.line];
  const int64_t room = std::max<int64_t>(line.limits.soft - draft.Tally(line.settled), 0);
  int64_t fit = 0;
  int64_t most = std::min<int64_t>(NodesThatFit(draft, {cost.line, 0, cost.worst}),
                                   scene_.groups[group].spec->max_size);
  if (LikelyDealt(draft, group, index, most) <= room) return most;
  while (fit < most) {
    const int64_t middle = (fit + most + 1) / 2;
    if (LikelyDealt(draft, group, index, middle) <= room) {
      fit = middle;
    } else {
      most = middle - 1;
    }
  }
  return fit;
}

int64_t Limits::Headroom(const Draft& draft, GroupId id, TemplateId picked) const {
  const Scene::Group& group = scene_.groups[id];
  if (!group.CanGrow()) return 0;
  if (group.picks && picked == kNone) {
    int64_t most = 0;
    for (const TemplateId kind : group.variant_kinds) {
      if (kind != kNone) most = std::max(most, Headroom(draft, id, kind));
    }
    return most;
  }
  const Costs& costs = CostsOf(draft, id, picked, 0);
  const bool by_turn = costs_[id].by_turn;
  int64_t nodes = draft.Tally(may_add_);
  for (size_t i = 0; i < costs.size(); ++i) {
    nodes = std::min(nodes,
                     by_turn ? NodesThatFit(draft, id, picked, i) : NodesThatFit(draft, costs[i]));
  }
  return nodes < Step(draft, id) ? 0 : nodes;
}

void Limits::Grow(Draft& draft, GroupId group, int64_t count, TemplateId picked) const {
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const bool by_turn = costs_[group].by_turn;
  for (size_t i = 0; i < costs.size(); ++i) {
    const Line& line = lines_[costs[i].line];
    const int64_t likely = by_turn ? LikelyDealt(draft, group, i, count) : costs[i].likely * count;
    const int64_t worst = costs[i].worst * count;
    draft.Adjust(line.settled, likely);
    draft.Adjust(line.peak, worst);
    if (worst != likely) draft.Adjust(line.margin, worst - likely);
  }
  if (by_turn) draft.Adjust(costs_[group].turn, count);
  if (scene_.options.scale_up.max_nodes) draft.Adjust(may_add_, -count);
}

int64_t Limits::Step(const Draft& draft, GroupId group) const {
  if (!scene_.groups[group].spec->zero_or_max) return 1;
  return std::max<int64_t>(NodesThatFit(draft, {group, 1}), 1);
}

std::optional<Reason> Limits::Obstacle(const Draft& draft, GroupId group, TemplateId picked) const {
  const NodeGroup& spec = *scene_.groups[group].spec;
  const quota::Accounts books(*scene_.tracker);
  const int64_t step = Step(draft, group);
  const Costs& costs = CostsOf(draft, group, picked, 0);
  const Cost* first = nullptr;
  for (size_t i = 0; i < costs.size(); ++i) {
    const uint32_t account = lines_[costs[i].line].account;
    if (account == kNoAccount && costs[i].line != group) continue;
    if (NodesThatFit(draft, group, picked, i) >= step) continue;
    if (first == nullptr || books.Precedes(account, lines_[first->line].account)) first = &costs[i];
    if (costs[i].line == group) break;
  }
  if (first == nullptr) {
    if (!spec.backoff.empty()) return Reason{spec.name, "Backoff", spec.backoff};
    if (draft.Tally(may_add_) >= step) return std::nullopt;
    return Reason{spec.name, "ScaleUpLimitReached",
                  "--max-nodes-per-scaleup allows no more in this scale-up"};
  }
  const Line& line = lines_[first->line];
  const int64_t likely = costs_[group].by_turn
                             ? LikelyDealt(draft, group, first - costs.data(), step)
                             : SaturatingProduct(first->likely, step);
  const int64_t worst = SaturatingProduct(first->worst, step);
  const int64_t peak = draft.Tally(line.peak);
  const int64_t margin = draft.Tally(line.margin);
  // A limit that is only hard is named with the figures that it counts.
  const bool soft = likely > std::max<int64_t>(line.limits.soft - draft.Tally(line.settled), 0) &&
                    (line.limits.soft < line.limits.hard || (worst == likely && margin == 0));
  const bool likely_fits = likely <= std::max<int64_t>(line.limits.hard - (peak - margin), 0);
  Reason reason =
      Describe(soft ? Breach{Side::kSoft, first->line, draft.Tally(line.settled), likely}
                    : Breach{Side::kHard, first->line, peak, worst, likely_fits});
  reason.node_group = spec.name;
  return reason;
}

std::vector<Limits::Flow> Limits::FlowsOf(const Draft& draft, const Swap& swap) const {
  std::vector<Flow> parts;
  for (const NodeId node : swap.remove) {
    for (const Entry entry : entries_of_node_[node]) parts.push_back({entry.line, entry.amount});
  }
  for (auto group = swap.add.begin(); group != swap.add.end(); ++group) {
    const int64_t ahead = costs_[*group].by_turn ? std::count(swap.add.begin(), group, *group) : 0;
    for (const Cost& cost : CostsOf(draft, *group, swap.picked, ahead))
      parts.push_back({cost.line, 0, cost.likely, cost.worst, cost.least});
  }
  std::sort(parts.begin(), parts.end(),
            [](const Flow& a, const Flow& b) { return a.line < b.line; });
  std::vector<Flow> flows;
  flows.reserve(parts.size());
  for (const Flow& part : parts) {
    if (flows.empty() || flows.back().line != part.line) {
      flows.push_back(part);
      continue;
    }
    for (const auto field : {&Flow::out, &Flow::likely, &Flow::worst, &Flow::least})
      flows.back().*field = SaturatingSum(flows.back().*field, part.*field);
  }
  return flows;
}

std::optional<Breach> Limits::Check(const Draft& draft, const Swap& swap) const {
  std::optional<Breach> hard;
  for (const Flow& flow : FlowsOf(draft, swap)) {
    const Line& line = lines_[flow.line];
    const int64_t fall = flow.out - flow.least;
    if (fall > 0 && line.limits.minimum > 0 &&
        draft.Tally(line.trough) - fall < line.limits.minimum) {
      return Breach{Side::kMinimum, flow.line, draft.Tally(line.trough), fall};
    }
    const int64_t rise = flow.likely - flow.out;
    if (rise > 0 && rise > line.limits.soft - draft.Tally(line.settled)) {
      return Breach{Side::kSoft, flow.line, draft.Tally(line.settled), rise};
    }
    const int64_t freed = swap.order == Replacement::Order::kLaunchFirst ? 0 : flow.out;
    const int64_t peak = draft.Tally(line.peak);
    if (!hard && flow.worst > 0 && flow.worst - freed > line.limits.hard - peak) {
      const int64_t likely_room = line.limits.hard - (peak - draft.Tally(line.margin));
      hard = Breach{Side::kHard, flow.line, peak, flow.worst,
                    flow.likely == 0 || flow.likely - freed <= likely_room};
    }
  }
  return hard;
}

void Limits::AddToPeak(Draft& draft, const Flow& flow, Replacement::Order order) const {
  const int64_t freed = order == Replacement::Order::kLaunchFirst ? 0 : flow.out;
  const int64_t worst = std::max<int64_t>(flow.worst - freed, 0);
  const int64_t likely = std::max<int64_t>(flow.likely - freed, 0);
  draft.Adjust(lines_[flow.line].peak, worst);
  if (worst != likely) draft.Adjust(lines_[flow.line].margin, worst - likely);
}

void Limits::TakeTurns(Draft& draft, const Swap& swap) const {
  for (const GroupId group : swap.add) {
    if (costs_[group].by_turn) draft.Adjust(costs_[group].turn, 1);
  }
}

void Limits::Charge(Draft& draft, const Swap& swap) const {
  for (const Flow& flow : FlowsOf(draft, swap)) {
    const Line& line = lines_[flow.line];
    draft.Adjust(line.settled, std::max<int64_t>(flow.likely - flow.out, 0));
    AddToPeak(draft, flow, swap.order);
    draft.Adjust(line.trough, std::min<int64_t>(flow.least - flow.out, 0));
  }
  TakeTurns(draft, swap);
}

Reason Limits::Describe(const Breach& breach) const {
  const Line& line = lines_[breach.line];
  if (breach.line < scene_.groups.size()) {
    const NodeGroup& group = *scene_.groups[breach.line].spec;
    if (breach.side == Side::kMinimum) {
      return {"", "MinSizeReached",
              absl::StrCat("group ", group.name, " is at its minimum size of ", group.min_size)};
    }
    return {"", "MaxSizeReached",
            absl::StrCat("group ", group.name, " is at its maximum size of ", group.max_size)};
  }
  if (line.account == kNoAccount)
    return {"", "ClusterLimitReached", "the plan adds too many nodes"};

  const quota::Accounts books(*scene_.tracker);
  const quota::Bound bound = breach.side == Side::kHard ? quota::Bound::kHard : quota::Bound::kSoft;
  quota::Refusal refusal = books.Describe(line.account, bound, breach.used, breach.needed);
  const bool total = refusal.quota.empty();
  const std::string what =
      total ? TotalFlag(refusal.resource) : absl::StrCat("quota ", refusal.quota);
  if (breach.side == Side::kMinimum) {
    const kube::Quantity minimum = books.Describe(line.account, bound, line.limits.minimum, 0).used;
    return {"", "ClusterMinimumReached",
            absl::StrCat(what, " keeps ", refusal.resource, " at ", minimum.ToString(),
                         " or more: ", refusal.used.ToString(), " left, ",
                         refusal.needed.ToString(), " would go")};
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

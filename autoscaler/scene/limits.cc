#include "autoscaler/scene/limits.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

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

}  // namespace

Limits::Limits(const Scene& scene, int64_t most_new_nodes, Draft& draft)
    : scene_(scene),
      entries_of_group_(scene.groups.size()),
      entries_of_node_(scene.group_of.size()) {
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    const Scene::Group& group = scene.groups[id];
    const NodeGroup& spec = *group.spec;
    const int64_t instances = std::ssize(group.members) + spec.upcoming + spec.doubtful;
    AddLine({spec.max_size, spec.max_size, spec.min_size, instances}, kNoAccount, draft);
    entries_of_group_[id].push_back({id, 1});
    for (const NodeId node : group.members) entries_of_node_[node].push_back({id, 1});
  }
  const uint32_t new_nodes = AddLine({most_new_nodes, most_new_nodes}, kNoAccount, draft);
  for (std::vector<Entry>& entries : entries_of_group_) entries.push_back({new_nodes, 1});
  AddAccounts(most_new_nodes, draft);
  // A doubtful instance may be gone at any time, so it holds up no minimum.
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    const int32_t doubtful = scene.groups[id].spec->doubtful;
    if (doubtful == 0) continue;
    for (const Entry entry : entries_of_group_[id]) {
      const Draft::TallyId trough = lines_[entry.line].trough;
      draft.Adjust(trough, -std::min(entry.amount, draft.Tally(trough) / doubtful) * doubtful);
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
  for (const Flow& flow : FlowsOf(swap)) {
    const bool overlaps = step.order == Replacement::Order::kLaunchFirst;
    draft.Adjust(lines_[flow.line].settled, flow.in);
    draft.Adjust(lines_[flow.line].peak,
                 overlaps ? flow.in : std::max<int64_t>(flow.in - flow.out, 0));
    draft.Adjust(lines_[flow.line].trough, flow.in);
  }
  add(step.launched);
  for (const Flow& flow : FlowsOf(swap))
    draft.Adjust(lines_[flow.line].settled, -std::min(flow.in, flow.out));
}

uint32_t Limits::AddLine(const quota::Account& limits, uint32_t account, Draft& draft) {
  lines_.push_back({limits, account, draft.NewTally(limits.used), draft.NewTally(limits.used),
                    draft.NewTally(limits.used)});
  return static_cast<uint32_t>(lines_.size() - 1);
}

void Limits::AddAccounts(int64_t most_new_nodes, Draft& draft) {
  const quota::Accounts books(*scene_.tracker);
  const std::vector<quota::Account> accounts = books.All();
  std::vector<uint32_t> line_of(accounts.size(), kNone);
  const auto keep = [&](uint32_t account) {
    if (line_of[account] == kNone) line_of[account] = AddLine(accounts[account], account, draft);
  };
  const auto enter = [&](const std::vector<quota::Charge>& charges, std::vector<Entry>& entries) {
    for (const quota::Charge& charge : charges) {
      if (line_of[charge.account] != kNone)
        entries.push_back({line_of[charge.account], charge.amount});
    }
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
  std::vector<std::vector<quota::Charge>> charges(scene_.groups.size());
  for (GroupId id = 0; id < charges.size(); ++id) {
    const std::optional<kube::Node>& node = scene_.groups[id].spec->node_template;
    if (node) charges[id] = books.OfNewNode(*node);
    for (const quota::Charge& charge : charges[id]) {
      const quota::Account& account = accounts[charge.account];
      if ((account.soft - account.used) / charge.amount <= most_new_nodes) keep(charge.account);
    }
  }
  for (GroupId id = 0; id < charges.size(); ++id) enter(charges[id], entries_of_group_[id]);
  for (NodeId node = 0; needs_nodes && node < entries_of_node_.size(); ++node) {
    enter(books.OfRegisteredNode(scene_.NodeOf(node).meta.name), entries_of_node_[node]);
  }
}

int64_t Limits::NodesThatFit(const Draft& draft, Entry entry) const {
  const Line& line = lines_[entry.line];
  const int64_t room = std::min(line.limits.soft - draft.Tally(line.settled),
                                line.limits.hard - draft.Tally(line.peak));
  return std::max<int64_t>(room, 0) / entry.amount;
}

int64_t Limits::Headroom(const Draft& draft, GroupId group) const {
  if (!scene_.groups[group].CanGrow()) return 0;
  int64_t nodes = quota::kUnlimited;
  for (const Entry entry : entries_of_group_[group])
    nodes = std::min(nodes, NodesThatFit(draft, entry));
  return nodes < Step(draft, group) ? 0 : nodes;
}

void Limits::Grow(Draft& draft, GroupId group, int64_t count) const {
  for (const Entry entry : entries_of_group_[group]) {
    draft.Adjust(lines_[entry.line].settled, entry.amount * count);
    draft.Adjust(lines_[entry.line].peak, entry.amount * count);
  }
}

int64_t Limits::Step(const Draft& draft, GroupId group) const {
  if (!scene_.groups[group].spec->zero_or_max) return 1;
  return std::max<int64_t>(NodesThatFit(draft, {group, 1}), 1);
}

std::optional<Reason> Limits::Obstacle(const Draft& draft, GroupId group) const {
  const NodeGroup& spec = *scene_.groups[group].spec;
  const quota::Accounts books(*scene_.tracker);
  const int64_t step = Step(draft, group);
  const Entry* first = nullptr;
  for (const Entry& entry : entries_of_group_[group]) {
    const uint32_t account = lines_[entry.line].account;
    if ((account == kNoAccount && entry.line != group) || NodesThatFit(draft, entry) >= step)
      continue;
    if (first == nullptr || books.Precedes(account, lines_[first->line].account)) first = &entry;
    if (entry.line == group) break;
  }
  if (first == nullptr) {
    if (spec.backoff.empty()) return std::nullopt;
    return Reason{spec.name, "Backoff", spec.backoff};
  }
  const Line& line = lines_[first->line];
  const int64_t needed = std::min(first->amount, quota::kUnlimited / step) * step;
  const bool soft = needed > line.limits.soft - draft.Tally(line.settled);
  Reason reason = Describe({soft ? Side::kSoft : Side::kHard, first->line,
                            draft.Tally(soft ? line.settled : line.peak), needed});
  reason.node_group = spec.name;
  return reason;
}

std::vector<Limits::Flow> Limits::FlowsOf(const Swap& swap) const {
  std::vector<Flow> parts;
  for (const NodeId node : swap.remove) {
    for (const Entry entry : entries_of_node_[node]) parts.push_back({entry.line, entry.amount, 0});
  }
  for (const GroupId group : swap.add) {
    for (const Entry entry : entries_of_group_[group])
      parts.push_back({entry.line, 0, entry.amount});
  }
  std::sort(parts.begin(), parts.end(),
            [](const Flow& a, const Flow& b) { return a.line < b.line; });
  std::vector<Flow> flows;
  for (const Flow& part : parts) {
    if (flows.empty() || flows.back().line != part.line) flows.push_back({part.line});
    flows.back().out = SaturatingSum(flows.back().out, part.out);
    flows.back().in = SaturatingSum(flows.back().in, part.in);
  }
  return flows;
}

std::optional<Breach> Limits::Check(const Draft& draft, const Swap& swap) const {
  std::optional<Breach> hard;
  for (const Flow& flow : FlowsOf(swap)) {
    const Line& line = lines_[flow.line];
    const int64_t rise = flow.in - flow.out;
    if (rise < 0 && line.limits.minimum > 0 &&
        draft.Tally(line.trough) + rise < line.limits.minimum) {
      return Breach{Side::kMinimum, flow.line, draft.Tally(line.trough), -rise};
    }
    if (rise > 0 && rise > line.limits.soft - draft.Tally(line.settled)) {
      return Breach{Side::kSoft, flow.line, draft.Tally(line.settled), rise};
    }
    const int64_t overlap = swap.order == Replacement::Order::kLaunchFirst ? flow.in : rise;
    if (!hard && flow.in > 0 && overlap > line.limits.hard - draft.Tally(line.peak)) {
      hard = Breach{Side::kHard, flow.line, draft.Tally(line.peak), flow.in};
    }
  }
  return hard;
}

void Limits::Charge(Draft& draft, const Swap& swap) const {
  for (const Flow& flow : FlowsOf(swap)) {
    const Line& line = lines_[flow.line];
    const int64_t rise = std::max<int64_t>(flow.in - flow.out, 0);
    draft.Adjust(line.settled, rise);
    draft.Adjust(line.peak, swap.order == Replacement::Order::kLaunchFirst ? flow.in : rise);
    draft.Adjust(line.trough, std::min<int64_t>(flow.in - flow.out, 0));
  }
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
  return {"", total ? "ClusterLimitReached" : "QuotaExceeded", std::move(message),
          std::move(refusal)};
}

}  // namespace plimsoll::autoscaler

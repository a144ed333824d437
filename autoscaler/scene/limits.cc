#include "autoscaler/scene/limits.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

const char* TotalFlag(const std::string& resource) {
  if (resource == kube::kNodes) return "--max-nodes-total";
  if (resource == kube::kCpu) return "--cores-total";
  return resource == kube::kMemory ? "--memory-total" : "--gpu-total";
}

Reason ReasonFor(const std::string& group, quota::Refusal refusal) {
  const std::string what =
      refusal.quota.empty() ? TotalFlag(refusal.resource) : absl::StrCat("quota ", refusal.quota);
  std::string message =
      absl::StrCat(what, " limits ", refusal.resource, " to ", refusal.limit.ToString(), ": ",
                   refusal.used.ToString(), " used, ", refusal.needed.ToString(), " more needed");
  const char* code = refusal.quota.empty() ? "ClusterLimitReached" : "QuotaExceeded";
  return {group, code, std::move(message), std::move(refusal)};
}

}  // namespace

Limits::Limits(const Scene& scene, int64_t most_new_nodes, Draft& draft)
    : scene_(scene), entries_of_group_(scene.groups.size()) {
  const quota::Accounts books(*scene.tracker);
  const std::vector<quota::Account> accounts = books.All();
  std::vector<std::vector<quota::Charge>> charges(scene.groups.size());
  std::vector<uint32_t> line_of(accounts.size(), kNone);

  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    const NodeGroup& spec = *scene.groups[id].spec;
    const int64_t instances = std::ssize(scene.groups[id].members) + spec.upcoming + spec.doubtful;
    const quota::Account size = {.soft = spec.max_size, .hard = spec.max_size, .used = instances};
    entries_of_group_[id].push_back({AddLine(size, kNoAccount, draft), 1});
    if (spec.node_template) charges[id] = books.OfNewNode(*spec.node_template);
  }
  const uint32_t new_nodes = AddLine({most_new_nodes, most_new_nodes}, kNoAccount, draft);
  for (const std::vector<quota::Charge>& list : charges) {
    for (const quota::Charge& charge : list) {
      const quota::Account& account = accounts[charge.account];
      const bool within_reach = (account.soft - account.used) / charge.amount <= most_new_nodes;
      if (within_reach && line_of[charge.account] == kNone) {
        line_of[charge.account] = AddLine(account, charge.account, draft);
      }
    }
  }
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    entries_of_group_[id].push_back({new_nodes, 1});
    for (const quota::Charge& charge : charges[id]) {
      const uint32_t line = line_of[charge.account];
      if (line != kNone) entries_of_group_[id].push_back({line, charge.amount});
    }
  }
}

uint32_t Limits::AddLine(const quota::Account& limits, uint32_t account, Draft& draft) {
  lines_.push_back({limits, account, draft.NewTally(limits.used)});
  return static_cast<uint32_t>(lines_.size() - 1);
}

int64_t Limits::NodesThatFit(const Draft& draft, Entry entry) const {
  const Line& line = lines_[entry.line];
  return std::max<int64_t>(line.limits.soft - draft.Tally(line.used), 0) / entry.amount;
}

int64_t Limits::Headroom(const Draft& draft, GroupId group) const {
  if (scene_.groups[group].kind == kNone || !scene_.groups[group].spec->backoff.empty()) return 0;
  int64_t nodes = quota::kUnlimited;
  for (const Entry entry : entries_of_group_[group])
    nodes = std::min(nodes, NodesThatFit(draft, entry));
  return nodes < Step(draft, group) ? 0 : nodes;
}

void Limits::Grow(Draft& draft, GroupId group, int64_t count) const {
  for (const Entry entry : entries_of_group_[group]) {
    draft.Adjust(lines_[entry.line].used, entry.amount * count);
  }
}

int64_t Limits::Step(const Draft& draft, GroupId group) const {
  if (!scene_.groups[group].spec->zero_or_max) return 1;
  return std::max<int64_t>(NodesThatFit(draft, {group, 1}), 1);
}

std::optional<Reason> Limits::Obstacle(const Draft& draft, GroupId group) const {
  const NodeGroup& spec = *scene_.groups[group].spec;
  if (NodesThatFit(draft, {group, 1}) == 0) {
    return Reason{spec.name, "MaxSizeReached",
                  absl::StrCat("the group is at its maximum size of ", spec.max_size)};
  }
  const quota::Accounts books(*scene_.tracker);
  const int64_t step = Step(draft, group);
  const Entry* first = nullptr;
  for (const Entry& entry : entries_of_group_[group]) {
    const uint32_t account = lines_[entry.line].account;
    if (account == kNoAccount || NodesThatFit(draft, entry) >= step) continue;
    if (first == nullptr || books.Precedes(account, lines_[first->line].account)) first = &entry;
  }
  if (first != nullptr) {
    const Line& line = lines_[first->line];
    const int64_t needed = std::min(first->amount, quota::kUnlimited / step) * step;
    return ReasonFor(spec.name, books.Describe(line.account, quota::Bound::kSoft,
                                               draft.Tally(line.used), needed));
  }
  if (!spec.backoff.empty()) return Reason{spec.name, "Backoff", spec.backoff};
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler

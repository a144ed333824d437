#include "autoscaler/scaledown/new_node_proposer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

// More new nodes than this in one replacement is more risk than a saving is worth.
constexpr double kMostNewNodes = 32;

void Intersect(std::vector<GroupId>& groups, const std::vector<GroupId>& others) {
  if (groups == others) return;
  std::erase_if(groups,
                [&](GroupId id) { return !std::binary_search(others.begin(), others.end(), id); });
}

}  // namespace

bool WouldBeRolled(const ClusterModel& model, TemplateId kind) {
  const DisruptionRules& rules = *model.rules;
  if (rules.roll_selectors().empty()) return false;
  const ClusterModel::Group& group = model.groups[model.kinds[kind].group];
  if (!group.forecast) return rules.RollMatching(group.spec->node_template->meta.labels) != nullptr;
  const auto matches = [&](TemplateId variant) {
    return variant != kNone &&
           rules.RollMatching(
               group.forecast->SurePartOf(model.kinds[variant].variant).meta.labels) != nullptr;
  };
  if (group.picks) return matches(kind);
  return std::any_of(group.variant_kinds.begin(), group.variant_kinds.end(), matches);
}

TotalRequests& TotalRequests::operator+=(const TotalRequests& other) {
  for (size_t column = 0; column < amounts.size(); ++column)
    amounts[column] += other.amounts[column];
  Intersect(groups, other.groups);
  return *this;
}

NewNodeProposer::NewNodeProposer(const ClusterModel& model, Draft& draft)
    : model_(model), room_(model.groups.size()), groups_for_shape_(model.snapshot->shapes.size()) {
  const Snapshot& snapshot = *model.snapshot;
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    const ClusterModel::Group& group = model.groups[id];
    if (!group.CanGrow() || group.spec->zero_or_max) continue;
    // A node that would be rolled as soon as it came is no saving.
    if (WouldBeRolled(model, group.kind)) continue;
    growable_.push_back(id);
    const Fork fork(draft);
    const NodeId node = draft.AddNode(group.kind);
    for (ColumnId column = 0; column < snapshot.columns.size(); ++column) {
      room_[id].push_back(draft.Free(column)[node]);
    }
    for (ShapeId shape = 0; shape < groups_for_shape_.size(); ++shape) {
      if (HasRoom(draft, snapshot.shapes[shape], node)) groups_for_shape_[shape].push_back(id);
    }
  }
}

TotalRequests NewNodeProposer::TotalRequestsOf(const std::vector<PodId>& pods,
                                               GroupFilter filter) const {
  const Snapshot& snapshot = *model_.snapshot;
  TotalRequests total_requests = {
      std::vector<double>(snapshot.columns.size()),
      pods.empty() ? growable_ : groups_for_shape_[snapshot.shape_of[pods.front()]]};
  std::erase_if(total_requests.groups, [&](GroupId id) {
    const ClusterModel::Group& group = model_.groups[id];
    return group.rank < filter.least_rank || (filter.known_price && !group.dearest.known);
  });
  for (const PodId pod : pods) {
    for (const Request& request : snapshot.ShapeOf(pod).requests) {
      total_requests.amounts[request.column] += static_cast<double>(request.amount);
    }
    Intersect(total_requests.groups, groups_for_shape_[snapshot.shape_of[pod]]);
  }
  return total_requests;
}

double NewNodeProposer::NodesNeeded(const TotalRequests& total_requests, GroupId group) const {
  double nodes = 0;
  for (size_t column = 0; column < total_requests.amounts.size(); ++column) {
    if (total_requests.amounts[column] == 0) continue;
    nodes =
        std::max(nodes, total_requests.amounts[column] / static_cast<double>(room_[group][column]));
  }
  return nodes;
}

double NewNodeProposer::Estimate(const TotalRequests& total_requests) const {
  double best = std::numeric_limits<double>::infinity();
  for (const GroupId group : total_requests.groups) {
    const double needed = NodesNeeded(total_requests, group);
    if (needed <= kMostNewNodes)
      best = std::min(best, std::ceil(needed) * model_.groups[group].dearest.per_hour);
  }
  return best;
}

// First-fit. Returns what each node has left, or nothing if that takes too many.
std::vector<NewNodeProposer::Room> NewNodeProposer::Pack(const std::vector<PodId>& pods,
                                                         GroupId group, size_t most_nodes) const {
  std::vector<Room> nodes;
  for (const PodId pod : pods) {
    const auto& requests = model_.snapshot->ShapeOf(pod).requests;
    auto node = std::find_if(nodes.begin(), nodes.end(), [&](const Room& left) {
      return std::all_of(requests.begin(), requests.end(), [&](const Request& request) {
        return request.amount <= left[request.column];
      });
    });
    if (node == nodes.end()) {
      if (nodes.size() == most_nodes) return {};
      node = nodes.insert(node, room_[group]);
    }
    for (const Request& request : requests) (*node)[request.column] -= request.amount;
  }
  return nodes;
}

GroupId NewNodeProposer::CheapestFor(const Room& left, GroupId packed_as,
                                     const std::vector<GroupId>& groups) const {
  GroupId best = packed_as;
  for (const GroupId group : groups) {
    bool better = model_.groups[group].dearest.per_hour < model_.groups[best].dearest.per_hour;
    for (size_t column = 0; better && column < left.size(); ++column) {
      const int64_t used = room_[packed_as][column] - left[column];
      better = used == 0 || used <= room_[group][column];
    }
    if (better) best = group;
  }
  return best;
}

void NewNodeProposer::Propose(std::vector<PodId> pods, GroupFilter filter, double most,
                              std::vector<Proposal>& proposals) const {
  const Snapshot& snapshot = *model_.snapshot;
  std::stable_sort(pods.begin(), pods.end(), [&](PodId a, PodId b) {
    return snapshot.ShapeOf(a).Bulk() > snapshot.ShapeOf(b).Bulk();
  });
  const TotalRequests total_requests = TotalRequestsOf(pods, filter);
  const auto offer = [&](const std::vector<GroupId>& nodes) {
    double price = 0;
    for (const GroupId group : nodes) price += model_.groups[group].dearest.per_hour;
    if (price > most) return;
    proposals.push_back({nodes, price});
    std::sort(proposals.back().nodes.begin(), proposals.back().nodes.end());
  };
  std::vector<Room> packed;
  GroupId packed_as = kNone;
  std::vector<GroupId> nodes;
  for (const GroupId group : total_requests.groups) {
    const double price = model_.groups[group].dearest.per_hour;
    const double affordable = std::min(std::floor(most / price), kMostNewNodes);
    if (affordable < 1 || NodesNeeded(total_requests, group) > affordable + 1) continue;
    // Groups that differ only in their zone are mostly neighbours, and pack alike.
    if (packed_as == kNone || room_[group] != room_[packed_as] ||
        price != model_.groups[packed_as].dearest.per_hour)
      packed = Pack(pods, packed_as = group, static_cast<size_t>(affordable) + 1);
    if (packed.empty()) continue;
    nodes.clear();
    for (const Room& left : packed)
      nodes.push_back(CheapestFor(left, group, total_requests.groups));
    offer(nodes);
    // Anti-affinity, or the scheduler's looser packing, may call for more.
    for (size_t count = packed.size(); count <= packed.size() + 2; ++count) {
      nodes.assign(count, group);
      offer(nodes);
    }
  }
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/scheduling/device_compiler.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/scheduling/device_holdings.h"
#include "autoscaler/scheduling/device_layouts.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/requests.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

using Match = DeviceModel::Match;

// Whether it is sure to take as many devices of its class as it says, for this pod alone.
bool IsCountable(const DeviceModel::Claim& claim, const std::vector<DeviceModel::Choice>& choices) {
  return claim.shared == kNone && choices.size() == 1 && !choices[0].all &&
         !choices[0].admin_access;
}

template <typename Test>
bool AnyChoice(const DeviceModel& model, NeedId need, Test test) {
  return absl::c_any_of(model.needs[need].claims, [&](ClaimId id) {
    return absl::c_any_of(model.claims[id].requests,
                          [&](const auto& choices) { return absl::c_any_of(choices, test); });
  });
}

// No count bounds a class that has devices which pods or nodes share.
int64_t CountInClass(const DeviceModel& model, const DeviceModel::Layout& layout,
                     MatcherId matcher) {
  int64_t count = 0;
  for (const DeviceModel::Device& device : layout.devices) {
    const bool allows_multiple = model.kinds[device.kind].allows_multiple;
    if (model.MatchOf(matcher, device.kind) == Match::kNo && !allows_multiple) continue;
    if (device.cluster_wide != kNone || allows_multiple) return kBoundless - 1;
    ++count;
  }
  return count;
}

// Whether a pod's place bears on the devices that pods on other nodes can have.
void MarkClusterWideShapes(Snapshot& snapshot) {
  const DeviceModel& model = *snapshot.devices;
  std::vector<bool> reaches_far(model.matches.size());
  for (const DeviceModel::Layout& layout : model.layouts) {
    for (const DeviceModel::Device& device : layout.devices) {
      for (MatcherId id = 0; device.cluster_wide != kNone && id < reaches_far.size(); ++id)
        reaches_far[id] = reaches_far[id] || model.MatchOf(id, device.kind) == Match::kYes;
    }
  }
  for (Shape& shape : snapshot.shapes) {
    if (shape.devices == kNone) continue;
    shape.shares_devices =
        absl::c_any_of(model.needs[shape.devices].claims,
                       [&](ClaimId id) { return model.claims[id].shared != kNone; }) ||
        AnyChoice(model, shape.devices,
                  [&](const DeviceModel::Choice& choice) { return reaches_far[choice.matcher]; });
    shape.has_tokens = shape.has_tokens || shape.shares_devices;
  }
}

// The pod does not hold the devices that its shape requests, so they are not missing from the node.
void GiveBackRequests(const Shape& shape, Snapshot::Row& row, const Snapshot& snapshot) {
  for (const Request& request : shape.requests) {
    if (snapshot.IsServedByDra(request.column, row))
      row.allocatable[request.column] =
          std::min(row.allocatable[request.column] + request.amount, kBoundless - 1);
  }
}

void RefuseEverywhere(Filter refuser, Shape& shape) {
  if (shape.refused_everywhere == Filter::kPasses) shape.refused_everywhere = refuser;
  if (shape.refused_everywhere != Filter::kPasses) shape.allowed = 0;
}

}  // namespace

DeviceCompiler::DeviceCompiler(const kube::Objects& objects,
                               const std::vector<const kube::Pod*>& users)
    : objects_(objects), resolver_(objects, users, matchers_, *model_) {}

std::unique_ptr<DeviceCompiler> DeviceCompiler::Start(const SnapshotInput& input,
                                                      const std::vector<const kube::Pod*>& extra,
                                                      PodShapes& sorted) {
  const kube::Objects& objects = *input.objects;
  const auto has_slices = [](const SnapshotInput::Template& kind) {
    return !kind.node->resource_slices.empty();
  };
  if (sorted.with_claims.empty() && objects.resource_slices.empty() &&
      absl::c_none_of(input.templates, has_slices))
    return nullptr;

  const size_t pods = objects.pods.size();
  std::vector<const kube::Pod*> users;
  users.reserve(sorted.with_claims.size());
  for (const PodId id : sorted.with_claims)
    users.push_back(id < pods ? &objects.pods[id] : extra[id - pods]);
  std::unique_ptr<DeviceCompiler> compiler(new DeviceCompiler(objects, users));

  absl::flat_hash_map<std::pair<ShapeId, NeedId>, ShapeId> parts;
  for (size_t i = 0; i < users.size(); ++i) {
    const PodId id = sorted.with_claims[i];
    ClaimResolver::OwnClaims own;
    const NeedId need = compiler->resolver_.NeedOf(*users[i], own);
    if (!own.empty() && id < pods && sorted.home_of[id] != kNone)
      compiler->running_.push_back({id, std::move(own)});

    ShapeId& shape = id < pods ? sorted.shape_of[id] : sorted.extra_shapes[id - pods];
    const auto [part, added] = parts.try_emplace({shape, need}, shape);
    if (added && sorted.shapes[shape].devices != kNone) {
      part->second = static_cast<ShapeId>(sorted.shapes.size());
      sorted.shapes.push_back(Shape(sorted.shapes[shape]));
      sorted.shapes.back().pod = users[i];
    }
    shape = part->second;
    sorted.shapes[shape].devices = need;
  }
  return compiler;
}

void DeviceCompiler::AddRequests(Shape& shape, kube::ResourceList& requests) {
  for (const auto& [resource, amount] : requests) {
    if (const kube::DeviceClass* backing = resolver_.ClassBacking(resource))
      class_by_column_[resource] = matchers_.Add(*backing, {});
  }
  shape.devices = resolver_.WithExtendedResources(shape.devices, requests);
  if (shape.devices == kNone) return;
  for (const ClaimId id : resolver_.need(shape.devices).claims) {
    const DeviceModel::Claim& claim = resolver_.claim(id);
    for (const std::vector<DeviceModel::Choice>& choices : claim.requests) {
      if (claim.extended != kNone || !IsCountable(claim, choices)) continue;
      const kube::DeviceClass& device_class = matchers_.ClassOf(choices[0].matcher);
      const std::string column = std::string(kube::kDraDevices) + device_class.meta.name;
      requests[column] += kube::Quantity::FromValue(choices[0].count);
      if (!class_by_column_.contains(column))
        class_by_column_[column] = matchers_.Add(device_class, {});
    }
  }
}

void DeviceCompiler::SetColumns(Snapshot& snapshot) const {
  const DeviceModel& model = *snapshot.devices;
  for (ColumnId id = 0; id < snapshot.columns.size(); ++id) {
    Snapshot::Column& column = snapshot.columns[id];
    const MatcherId* matcher =
        column.is_volume_limit ? nullptr : FindOrNull(class_by_column_, column.name);
    if (matcher == nullptr) continue;
    column.counts_devices = true;
    std::vector<int64_t> by_layout;
    by_layout.reserve(model.layouts.size());
    for (const DeviceModel::Layout& layout : model.layouts)
      by_layout.push_back(CountInClass(model, layout, *matcher));
    const auto set = [&](Snapshot::Row& row) {
      if (row.allocatable[id] == 0) row.allocatable[id] = by_layout[row.layout];
    };
    for (Snapshot::Row& row : snapshot.nodes) set(row);
    for (Snapshot::Template& kind : snapshot.templates) set(kind.row);
  }
}

void DeviceCompiler::Finish(Snapshot& snapshot) && {
  DeviceModel& model = *model_;
  snapshot.devices = std::move(model_);
  std::vector<bool> has_changed;
  for (const RunningPod& running : running_) {
    has_changed.push_back(absl::c_any_of(running.own, [&](const auto& own) {
      return own.first != kNone && !resolver_.IsAsWritten(own.first, *own.second);
    }));
  }
  resolver_.Finish();
  AddLayouts(objects_, resolver_.attributes(), matchers_, snapshot);
  matchers_.Finish(model);
  SetColumns(snapshot);
  MarkClusterWideShapes(snapshot);

  HoldingRecorder holdings(objects_.resource_claims, model);
  std::vector<bool> has_own_devices(snapshot.home_of.size());
  for (size_t i = 0; i < running_.size(); ++i) {
    const auto& [pod, own] = running_[i];
    const Shape& shape = snapshot.shapes[snapshot.RunningShapeOf(pod)];
    const auto& claims = model.needs[shape.devices].claims;
    bool is_short = has_changed[i];
    for (auto [id, claim] : own) {
      if (id == kNone && !claims.empty() && model.claims[claims.back()].extended != kNone)
        id = claims.back();
      is_short |=
          holdings.AddOwn(id, *claim, snapshot.home_of[pod]) < claim->allocation->devices.size();
    }
    if (is_short) GiveBackRequests(shape, snapshot.nodes[snapshot.home_of[pod]], snapshot);
    has_own_devices[pod] = true;
  }
  holdings.AddTheRest();

  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
    for (const PodId pod : snapshot.Residents(node)) {
      const Shape& shape = snapshot.shapes[snapshot.RunningShapeOf(pod)];
      if (shape.devices != kNone && (shape.shares_devices || !has_own_devices[pod]))
        model.consumers.push_back({shape.devices, node, has_own_devices[pod]});
    }
  }
  for (Shape& shape : snapshot.shapes) {
    if (shape.devices != kNone) RefuseEverywhere(model.needs[shape.devices].refuser, shape);
  }
}

void RefuseShapesWithDeviceErrors(Snapshot& snapshot) {
  DeviceModel& model = *snapshot.devices;
  std::optional<Draft> draft;
  for (Shape& shape : snapshot.shapes) {
    const auto may_fail = [&](const DeviceModel::Choice& choice) {
      return choice.all || !model.errors[choice.matcher].empty();
    };
    if (shape.devices == kNone || shape.allowed == 0 || !AnyChoice(model, shape.devices, may_fail))
      continue;
    if (!draft) draft.emplace(snapshot);
    for (NodeId node = 0; node < draft->node_count(); ++node) {
      if (FirstFailingFilter(*draft, shape, node) != Filter::kDynamicResources) continue;
      std::string error = draft->devices()->ErrorOn(shape.devices, node);
      if (error.empty()) continue;
      model.needs.push_back({model.needs[shape.devices].claims, Filter::kDynamicResources,
                             "on node " + snapshot.nodes[node].node->meta.name + ", " + error});
      shape.devices = static_cast<NeedId>(model.needs.size() - 1);
      RefuseEverywhere(Filter::kDynamicResources, shape);
      break;
    }
  }
}

}  // namespace plimsoll::autoscaler

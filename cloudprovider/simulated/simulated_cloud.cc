#include "cloudprovider/simulated/simulated_cloud.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "kube/text.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider {
namespace {

// A name that is valid for a Node and as a label's value, whatever the group is called.
std::string NodeName(const std::string& group, uint64_t serial) {
  constexpr size_t kMaxStem = 38;
  std::string stem = absl::AsciiStrToLower(group.substr(0, kMaxStem));
  std::replace_if(
      stem.begin(), stem.end(), [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return absl::StrCat("sim-", stem, "-", serial);
}

const std::string& InstanceId(const kube::Node& node) {
  return node.provider_id.empty() ? node.meta.name : node.provider_id;
}

kube::Node NodeFrom(kube::Node model, const std::string& name, const std::string& provider_id) {
  model.meta.name = name;
  model.meta.labels[kube::kHostnameLabel] = name;
  model.provider_id = provider_id;
  return model;
}

SimulatedMachine GivenMachine(const kube::Node& node) {
  return {InstanceId(node), node.meta.name, absl::InfinitePast(),
          std::make_shared<const kube::Node>(node), true};
}

}  // namespace

kube::Node SimulatedMachine::ToNode() const {
  if (given) return *model;
  kube::Node node = NodeFrom(*model, name, id);
  node.meta.created = boots_at;
  return node;
}

SimulatedCloud::SimulatedCloud(Clock& clock, SimulatedCloudOptions options)
    : clock_(clock), options_(std::move(options)) {}

absl::Status SimulatedCloud::AddGroup(SimulatedGroup group, const std::vector<kube::Node>& nodes,
                                      int32_t booting) {
  const std::lock_guard lock(mutex_);
  const std::string id = group.group.id;
  if (pools_.contains(id)) return absl::AlreadyExistsError("there is a group " + Quote(id));
  if (absl::Status room = CheckRoomFor(std::ssize(nodes) + booting); !room.ok()) return room;
  std::set<std::string> ids;
  for (const kube::Node& node : nodes) {
    if (by_id_.contains(InstanceId(node)) || !ids.insert(InstanceId(node)).second) {
      return absl::AlreadyExistsError(absl::StrCat("Node/", Printable(node.meta.name),
                                                   ": spec.providerID: another node has ",
                                                   Quote(InstanceId(node))));
    }
  }
  Pool& pool = pools_[id];
  Define(pool, std::move(group));
  for (const kube::Node& node : nodes) Add(pool, GivenMachine(node));
  Launch(pool, booting);
  return absl::OkStatus();
}

absl::Status SimulatedCloud::UpdateGroup(SimulatedGroup group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group.group.id);
  if (pool.ok()) Define(**pool, std::move(group));
  return pool.status();
}

absl::Status SimulatedCloud::Adopt(const std::string& group, const kube::Node& node) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const Place* named = FindMachine({.name = node.meta.name});
  if (const auto same = by_id_.find(InstanceId(node));
      same != by_id_.end() && (named == nullptr || named->serial != same->second.serial)) {
    return absl::AlreadyExistsError("another node has the provider ID " + Quote(InstanceId(node)));
  }
  if (named != nullptr) Remove(*named->pool, named->serial);
  if (absl::Status room = CheckRoomFor(1); !room.ok()) return room;
  Add(**pool, GivenMachine(node));
  return absl::OkStatus();
}

std::vector<SimulatedGroup> SimulatedCloud::Groups() const {
  const std::lock_guard lock(mutex_);
  std::vector<SimulatedGroup> groups;
  for (const auto& [id, pool] : pools_) groups.push_back(pool.spec);
  return groups;
}

void SimulatedCloud::ForEachMachine(
    absl::FunctionRef<void(const SimulatedGroup&, const SimulatedMachine&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, pool] : pools_) {
    for (const auto& [serial, machine] : pool.machines) visit(pool.spec, machine);
  }
}

uint64_t SimulatedCloud::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

absl::StatusOr<std::vector<Group>> SimulatedCloud::NodeGroups() {
  const std::lock_guard lock(mutex_);
  std::vector<Group> groups;
  for (const auto& [id, pool] : pools_) groups.push_back(pool.spec.group);
  return groups;
}

absl::StatusOr<std::optional<Group>> SimulatedCloud::NodeGroupForNode(const NodeRef& node) {
  const std::lock_guard lock(mutex_);
  const Place* place = FindMachine(node);
  return place ? std::optional(place->pool->spec.group) : std::nullopt;
}

absl::StatusOr<int32_t> SimulatedCloud::TargetSize(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  return static_cast<int32_t>((*pool)->machines.size());
}

absl::StatusOr<std::vector<Instance>> SimulatedCloud::Instances(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const absl::Time now = clock_.Now();
  std::vector<Instance> instances;
  for (const auto& [serial, machine] : (*pool)->machines) {
    const bool booted = machine.boots_at <= now;
    instances.push_back(
        {machine.id, booted ? Instance::State::kRunning : Instance::State::kCreating});
    if (machine.fate == Fate::kOutOfStock) {
      instances.back().error = {"OUT_OF_STOCK", "the cloud has no such machine to give", true};
    }
  }
  return instances;
}

absl::Status SimulatedCloud::IncreaseSize(const std::string& group, int32_t delta) {
  const auto wait = [this](absl::Duration delay) {
    if (delay > absl::ZeroDuration()) clock_.SleepUntil(clock_.Now() + delay);
  };
  wait(options_.increase_lag);
  absl::Status status = Grow(group, delta);
  wait(options_.increase_hang);
  return status;
}

absl::Status SimulatedCloud::Grow(const std::string& group, int32_t delta) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  if (delta <= 0) return absl::InvalidArgumentError("delta must be positive");
  const int64_t wanted = std::ssize((*pool)->machines) + delta;
  if (const int32_t max = (*pool)->spec.group.max_size; wanted > max) {
    return absl::OutOfRangeError(
        absl::StrCat("a size of ", wanted, " is above the maximum, ", max));
  }
  if (absl::Status room = CheckRoomFor(delta); !room.ok()) return room;
  Launch(**pool, delta);
  return absl::OkStatus();
}

absl::Status SimulatedCloud::DeleteNodes(const std::string& group,
                                         const std::vector<NodeRef>& nodes) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  std::set<uint64_t> serials;
  for (const NodeRef& node : nodes) {
    const Place* place = FindMachine(node);
    if (place == nullptr || place->pool != *pool) {
      return absl::NotFoundError(absl::StrCat(Quote(node.name), " is not in ", Quote(group)));
    }
    serials.insert(place->serial);
  }
  for (const uint64_t serial : serials) Remove(**pool, serial);
  return absl::OkStatus();
}

absl::Status SimulatedCloud::DecreaseTargetSize(const std::string& group, int32_t delta) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  if (delta >= 0) return absl::InvalidArgumentError("delta must be negative");
  const absl::Time now = clock_.Now();
  std::vector<uint64_t> booting;
  for (const auto& [serial, machine] : (*pool)->machines) {
    if (machine.boots_at > now) booting.push_back(serial);
  }
  if (std::ssize(booting) + delta < 0) {
    return absl::FailedPreconditionError(absl::StrCat("that would delete a running node: only ",
                                                      booting.size(), " are still booting"));
  }
  for (auto serial = booting.end() + delta; serial != booting.end(); ++serial)
    Remove(**pool, *serial);
  return absl::OkStatus();
}

absl::StatusOr<kube::Node> SimulatedCloud::Template(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const kube::Node& node = (*pool)->spec.node_template;
  if (node.capacity.empty()) return absl::UnimplementedError("the group has no template");
  return node;
}

absl::StatusOr<GroupOptions> SimulatedCloud::Options(const std::string& group,
                                                     const GroupOptions& defaults) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  // Echoing the defaults would not do: Cluster Autoscaler then zeroes those that the wire lacks.
  if (!(*pool)->spec.options) return CloudProvider::Options(group, defaults);
  return *(*pool)->spec.options;
}

absl::StatusOr<double> SimulatedCloud::NodePrice(const NodeRef& node, absl::Time start,
                                                 absl::Time end) {
  if (end < start) return absl::InvalidArgumentError("the period ends before it starts");
  const std::lock_guard lock(mutex_);
  const Pool* pool = PoolToPrice(node);
  if (pool == nullptr) return absl::NotFoundError(Quote(node.name) + " is like no group's nodes");
  if (!pool->spec.price_per_hour) return absl::UnimplementedError("the group has no price");
  return *pool->spec.price_per_hour * absl::ToDoubleHours(end - start);
}

absl::StatusOr<std::vector<std::string>> SimulatedCloud::GpuTypes() {
  const std::lock_guard lock(mutex_);
  std::set<std::string> types;
  for (const auto& [id, pool] : pools_) {
    const kube::Labels& labels = pool.spec.node_template.meta.labels;
    const auto type = labels.find(options_.gpu_label);
    if (type != labels.end()) types.insert(type->second);
  }
  return std::vector<std::string>(types.begin(), types.end());
}

absl::StatusOr<SimulatedCloud::Pool*> SimulatedCloud::FindPool(const std::string& group) {
  const auto found = pools_.find(group);
  if (found == pools_.end()) return absl::NotFoundError("there is no group " + Quote(group));
  return &found->second;
}

const SimulatedCloud::Place* SimulatedCloud::FindMachine(const NodeRef& node) const {
  const bool has_id = !node.provider_id.empty();
  const auto& index = has_id ? by_id_ : by_name_;
  const auto found = index.find(has_id ? node.provider_id : node.name);
  return found == index.end() ? nullptr : &found->second;
}

// A caller may rename a template, so one is known by its labels: the fullest match wins, and the
// name only breaks a tie.
const SimulatedCloud::Pool* SimulatedCloud::PoolToPrice(const NodeRef& node) const {
  if (const Place* place = FindMachine(node)) return place->pool;
  const auto is_on_node = [&](const auto& label) {
    const auto found = node.labels.find(label.first);
    return label.first == kube::kHostnameLabel ||
           (found != node.labels.end() && found->second == label.second);
  };
  const Pool* best = nullptr;
  std::pair<size_t, bool> best_rank;
  for (const auto& [id, pool] : pools_) {
    const kube::ObjectMeta& model = pool.spec.node_template.meta;
    const std::pair rank(model.labels.size(), model.name == node.name);
    if (rank > best_rank && std::all_of(model.labels.begin(), model.labels.end(), is_on_node)) {
      best = &pool;
      best_rank = rank;
    }
  }
  return best;
}

absl::Status SimulatedCloud::CheckRoomFor(int64_t count) const {
  if (static_cast<int64_t>(by_id_.size()) + count <= kMaxInstances) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the simulated cloud holds at most ", kMaxInstances, " instances"));
}

void SimulatedCloud::Define(Pool& pool, SimulatedGroup group) {
  ++revision_;
  group.node_template = NodeFrom(std::move(group.node_template), NodeName(group.group.id, 0), "");
  pool.model = std::make_shared<const kube::Node>(group.node_template);
  pool.spec = std::move(group);
}

void SimulatedCloud::Add(Pool& pool, Machine machine) {
  ++revision_;
  const Place place{&pool, next_serial_++};
  by_id_[machine.id] = place;
  by_name_[machine.name] = place;
  pool.machines[place.serial] = std::move(machine);
}

void SimulatedCloud::Launch(Pool& pool, int32_t count) {
  const absl::Time boots_at = clock_.Now() + options_.boot_delay;
  while (count > 0) {
    const std::string name = NodeName(pool.spec.group.id, next_serial_);
    const std::string id = "plimsoll://" + name;
    // The first nodes may come from an earlier simulated cloud.
    if (by_name_.contains(name) || by_id_.contains(id)) {
      ++next_serial_;
      continue;
    }
    const Fate fate = options_.fate ? options_.fate(pool.spec.group.id) : Fate::kBoots;
    Add(pool, {id, name, fate == Fate::kBoots ? boots_at : absl::InfiniteFuture(), pool.model,
               false, fate});
    --count;
  }
}

void SimulatedCloud::Remove(Pool& pool, uint64_t serial) {
  ++revision_;
  const auto machine = pool.machines.find(serial);
  by_id_.erase(machine->second.id);
  by_name_.erase(machine->second.name);
  pool.machines.erase(machine);
}

}  // namespace plimsoll::cloudprovider

// What a simulated cloud says of itself, which its habits may set apart from the truth.
#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/simulated/instance_ids.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "cloudprovider/simulated/variant_picker.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider {
namespace {

using Lag = CloudHabits::Lag;

constexpr absl::Duration kListedTwiceFor = absl::Minutes(5);

Group Reported(const SimulatedGroup& spec) {
  Group group = spec.group;
  if (spec.habits.min_over_max) group.min_size = std::min(group.max_size, INT32_MAX - 1) + 1;
  return group;
}

}  // namespace

absl::Time SimulatedCloud::InstancesShown(const Pool& pool) const {
  const absl::Time now = clock_.Now();
  const absl::Duration stale_for = habits().stale_for;
  if (stale_for == absl::ZeroDuration()) return now;
  if (habits().lag == Lag::kCache) return now - (now - absl::UnixEpoch()) % stale_for;
  if (habits().lag == Lag::kAfterWrite && now < pool.written_at + stale_for / 4) return now;
  return now - stale_for;
}

absl::Time SimulatedCloud::TargetShown(const Pool& pool) const {
  return habits().lag == Lag::kInstances ? clock_.Now() : InstancesShown(pool);
}

absl::StatusOr<std::vector<Group>> SimulatedCloud::NodeGroups() {
  const std::lock_guard lock(mutex_);
  std::vector<Group> groups;
  for (const auto& [id, pool] : pools_) groups.push_back(Reported(pool.spec));
  return groups;
}

absl::StatusOr<std::optional<Group>> SimulatedCloud::NodeGroupForNode(const NodeRef& node) {
  const std::lock_guard lock(mutex_);
  const Place* place = FindMachine(node);
  if (place == nullptr) return std::nullopt;
  const absl::Time shown = InstancesShown(*place->pool);
  if (shown < place->machine().wanted_at || place->machine().gone_at <= shown) return std::nullopt;
  return Reported(place->pool->spec);
}

absl::StatusOr<int32_t> SimulatedCloud::TargetSize(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  return (*pool)->TargetAt(TargetShown(**pool));
}

absl::StatusOr<std::vector<Instance>> SimulatedCloud::Instances(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  if ((*pool)->spec.habits.unreadable) {
    return absl::UnknownError("error while looking for instances of " + Quote(group));
  }
  const absl::Time shown = InstancesShown(**pool);
  std::vector<Instance> instances;
  instances.reserve((*pool)->machines.size());
  for (const auto& [serial, machine] : (*pool)->machines) List(machine, shown, instances);
  if (habits().placeholders) AddPlaceholders(**pool, instances);
  return instances;
}

void SimulatedCloud::List(const Machine& machine, absl::Time shown,
                          std::vector<Instance>& instances) const {
  const bool failed =
      machine.fate == Fate::kOutOfStock && machine.IsInTarget(shown) && !habits().placeholders;
  if (!failed && !machine.Exists(shown)) return;
  Instance& instance = instances.emplace_back(Instance{ListedId(habits(), machine.id)});
  if (machine.IsInTarget(shown) && !habits().placeholders) {
    instance.state =
        machine.boots_at <= shown ? Instance::State::kRunning : Instance::State::kCreating;
  }
  if (failed) {
    instance.error = {"OUT_OF_STOCK", "the cloud has no such machine to give", true};
    return;
  }
  if (habits().bare_ids && shown < machine.made_at + options_.boot_delay) instance.id = kIdPrefix;
  if (habits().repeated_ids && shown < machine.made_at + kListedTwiceFor) {
    instances.push_back(Instance(instance));
  }
}

// A terminating instance is listed too, and so takes the place of a placeholder.
void SimulatedCloud::AddPlaceholders(const Pool& pool, std::vector<Instance>& instances) const {
  const absl::Time shown = InstancesShown(pool);
  const bool failed = std::any_of(pool.machines.begin(), pool.machines.end(), [&](const auto& one) {
    return one.second.fate == Fate::kOutOfStock && one.second.IsInTarget(shown);
  });
  const int32_t target = pool.TargetAt(TargetShown(pool));
  for (int64_t position = std::ssize(instances); position < target; ++position) {
    Instance& instance =
        instances.emplace_back(Instance{PlaceholderId(pool.spec.group.id, position)});
    if (!failed) continue;
    instance.state = Instance::State::kCreating;
    instance.error = {"placeholder-cannot-be-fulfilled", "no more instances can be made", true};
  }
}

absl::StatusOr<kube::Node> SimulatedCloud::Template(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const SimulatedGroup& spec = (*pool)->spec;
  kube::Node node = spec.ReportedTemplate();
  if (node.capacity.empty()) return absl::UnimplementedError("the group has no template");
  if (spec.habits.random_zone && !spec.variants.empty()) {
    // Fibonacci hashing: it looks random, and a run repeats.
    const uint64_t draw = (++templates_given_ * 0x9e3779b97f4a7c15) >> 40;
    const kube::Labels& labels = spec.variants[draw % spec.variants.size()].node.meta.labels;
    if (const auto zone = labels.find(kube::kZoneLabel); zone != labels.end()) {
      node.meta.labels[zone->first] = zone->second;
    }
  }
  return node;
}

absl::StatusOr<GroupOptions> SimulatedCloud::Options(const std::string& group,
                                                     const GroupOptions& defaults) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const SimulatedGroup& spec = (*pool)->spec;
  if (spec.habits.options_without_times) {
    GroupOptions options = spec.options.value_or(defaults);
    options.unneeded_time = options.unready_time = options.max_provision_time = {};
    return options;
  }
  // Echoing the defaults would not do: Cluster Autoscaler then zeroes those that the wire lacks.
  if (!spec.options) return CloudProvider::Options(group, defaults);
  return *spec.options;
}

absl::StatusOr<double> SimulatedCloud::NodePrice(const NodeRef& node, absl::Time start,
                                                 absl::Time end) {
  if (end < start) return absl::InvalidArgumentError("the period ends before it starts");
  const std::lock_guard lock(mutex_);
  const Place* place = FindMachine(node);
  const Pool* pool = place != nullptr ? place->pool : PoolLike(node);
  if (pool == nullptr) return absl::NotFoundError(Quote(node.name) + " is like no group's nodes");
  std::optional<double> price =
      place != nullptr ? place->machine().price_per_hour : VariantPrice(pool->spec, node.labels);
  if (!price) price = pool->spec.price_per_hour;
  if (!price) return absl::UnimplementedError("the group has no price");
  return *price * absl::ToDoubleHours(end - start);
}

// A caller may rename a template, so one is known by its labels: the fullest match wins, and the
// name only breaks a tie.
const SimulatedCloud::Pool* SimulatedCloud::PoolLike(const NodeRef& node) const {
  const Pool* best = nullptr;
  std::pair<size_t, bool> best_rank;
  for (const auto& [id, pool] : pools_) {
    const bool named = pool.spec.node_template.meta.name == node.name;
    const auto consider = [&, candidate = &pool](const kube::Node& model) {
      const std::pair rank(model.meta.labels.size(), named);
      if (rank <= best_rank || !HasLabelsOf(model, node.labels)) return;
      best = candidate;
      best_rank = rank;
    };
    consider(pool.spec.node_template);
    if (!pool.spec.habits.omitted_labels.empty()) consider(pool.spec.ReportedTemplate());
    for (const SimulatedGroup::Variant& variant : pool.spec.variants) consider(variant.node);
  }
  return best;
}

absl::StatusOr<std::vector<std::string>> SimulatedCloud::GpuTypes() {
  const std::lock_guard lock(mutex_);
  std::set<std::string> types;
  for (const auto& [id, pool] : pools_) {
    const kube::Labels& labels = pool.spec.node_template.meta.labels;
    if (auto* type = FindOrNull(labels, options_.gpu_label)) types.insert(*type);
  }
  return std::vector<std::string>(types.begin(), types.end());
}

}  // namespace plimsoll::cloudprovider

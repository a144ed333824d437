// The truth of a simulated cloud, and the calls that change it.
#include "cloudprovider/simulated/simulated_cloud.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/simulated/instance_ids.h"
#include "cloudprovider/simulated/variant_picker.h"

namespace plimsoll::cloudprovider {
namespace {

constexpr absl::Time kNever = absl::InfiniteFuture();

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

SimulatedMachine GivenMachine(const SimulatedGroup& group, const kube::Node& node) {
  return {.id = InstanceId(node),
          .name = node.meta.name,
          .model = std::make_shared<const kube::Node>(node),
          .given = true,
          .price_per_hour = VariantPrice(group, node.meta.labels)};
}

}  // namespace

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
    const std::string listed = ListedId(habits(), InstanceId(node));
    if (by_id_.contains(listed) || !ids.insert(listed).second) {
      return absl::AlreadyExistsError(absl::StrCat("Node/", Printable(node.meta.name),
                                                   ": spec.providerID: another node has ",
                                                   Quote(InstanceId(node))));
    }
  }
  Pool& pool = pools_[id];
  Define(pool, std::move(group));
  for (const kube::Node& node : nodes) Add(pool, GivenMachine(pool.spec, node));
  Launch(pool, booting, /*asked_long_ago=*/true);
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
  EraseForgotten();
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const Place* named = FindMachine({.name = node.meta.name});
  const Place* same = FindMachine({.provider_id = InstanceId(node)});
  if (same != nullptr && (named == nullptr || named->serial != same->serial)) {
    return absl::AlreadyExistsError("another node has the provider ID " + Quote(InstanceId(node)));
  }
  if (named != nullptr) Erase(*named);
  if (absl::Status room = CheckRoomFor(1); !room.ok()) return room;
  Add(**pool, GivenMachine((*pool)->spec, node));
  return absl::OkStatus();
}

absl::Status SimulatedCloud::RunOutOfStock(const std::string& group, absl::Time until,
                                           bool silently) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  absl::Time& ends = silently ? (*pool)->silent_stock_out_ends : (*pool)->reported_stock_out_ends;
  ends = std::max(ends, until);
  return absl::OkStatus();
}

std::vector<SimulatedGroup> SimulatedCloud::Groups() const {
  const std::lock_guard lock(mutex_);
  std::vector<SimulatedGroup> groups;
  for (const auto& [id, pool] : pools_) groups.push_back(pool.spec);
  return groups;
}

absl::StatusOr<int32_t> SimulatedCloud::TrueTarget(const std::string& group) const {
  const std::lock_guard lock(mutex_);
  const auto pool = pools_.find(group);
  if (pool == pools_.end()) return NoSuchGroup(group);
  return pool->second.TargetAt(clock_.Now());
}

void SimulatedCloud::ForEachMachine(
    absl::FunctionRef<void(const SimulatedGroup&, const SimulatedMachine&)> visit) const {
  const std::lock_guard lock(mutex_);
  const absl::Time now = clock_.Now();
  for (const auto& [id, pool] : pools_) {
    for (const auto& [serial, machine] : pool.machines) {
      if (now < machine.gone_at) visit(pool.spec, machine);
    }
  }
}

uint64_t SimulatedCloud::revision() const {
  const std::lock_guard lock(mutex_);
  PassTime();
  return revision_;
}

absl::Time SimulatedCloud::NextChange() const {
  const std::lock_guard lock(mutex_);
  PassTime();
  return changes_.empty() ? kNever : *changes_.begin();
}

absl::Status SimulatedCloud::IncreaseSize(const std::string& group, int32_t delta) {
  const auto wait = [this](absl::Duration delay) {
    if (delay > absl::ZeroDuration()) clock_.SleepUntil(clock_.Now() + delay);
  };
  wait(options_.increase_lag);
  absl::Status status = Grow(group, delta);
  wait(options_.increase_hang);
  if (habits().error_after_effect) status.Update(absl::UnknownError("connection reset by peer"));
  return status;
}

absl::Status SimulatedCloud::Grow(const std::string& group, int32_t delta) {
  const std::lock_guard lock(mutex_);
  EraseForgotten();
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  if (delta <= 0) return absl::InvalidArgumentError("delta must be positive");
  const int64_t wanted = int64_t{(*pool)->TargetAt(clock_.Now())} + delta;
  if (const int32_t max = (*pool)->spec.group.max_size; wanted > max) {
    return absl::OutOfRangeError(
        absl::StrCat("a size of ", wanted, " is above the maximum, ", max));
  }
  if (absl::Status room = CheckRoomFor(delta); !room.ok()) return room;
  Launch(**pool, delta, /*asked_long_ago=*/false);
  (*pool)->written_at = clock_.Now();
  return absl::OkStatus();
}

absl::Status SimulatedCloud::DeleteNodes(const std::string& group,
                                         const std::vector<NodeRef>& nodes) {
  return Delete(group, nodes, habits().termination_delay);
}

absl::Status SimulatedCloud::Destroy(const std::string& group, const std::vector<NodeRef>& nodes) {
  return Delete(group, nodes, absl::ZeroDuration());
}

absl::Status SimulatedCloud::Delete(const std::string& group, const std::vector<NodeRef>& nodes,
                                    absl::Duration delay) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  const absl::Time now = clock_.Now();
  std::set<uint64_t> serials;
  bool placeholder = false;
  for (const NodeRef& node : nodes) {
    if (habits().placeholders && IsPlaceholderOf(group, node.provider_id)) {
      placeholder = true;
      continue;
    }
    const Place* place = FindMachine(node);
    if (place == nullptr || place->pool != *pool || place->machine().gone_at <= now) {
      return absl::NotFoundError(absl::StrCat(Quote(node.name), " is not in ", Quote(group)));
    }
    serials.insert(place->serial);
  }
  // Deleting any placeholder lowers the target to the number of real instances.
  if (placeholder) {
    for (const auto& [serial, machine] : (*pool)->machines) {
      if (machine.IsInTarget(now) && !machine.Exists(now)) serials.insert(serial);
    }
  }
  for (const uint64_t serial : serials) Terminate({*pool, serial}, delay);
  EraseForgotten();
  return absl::OkStatus();
}

absl::Status SimulatedCloud::DecreaseTargetSize(const std::string& group, int32_t delta) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Pool*> pool = FindPool(group);
  if (!pool.ok()) return pool.status();
  if (delta >= 0) return absl::InvalidArgumentError("delta must be negative");
  if (habits().decrease == CloudHabits::Decrease::kDoesNothing) return absl::OkStatus();
  if (habits().decrease == CloudHabits::Decrease::kRefuses) {
    return absl::UnknownError("attempt to delete existing nodes");
  }
  const absl::Time now = clock_.Now();
  std::vector<std::pair<bool, uint64_t>> booting;  // The last go first.
  for (const auto& [serial, machine] : (*pool)->machines) {
    if (machine.IsInTarget(now) && machine.boots_at > now) {
      booting.emplace_back(!machine.Exists(now), serial);
    }
  }
  if (std::ssize(booting) + delta < 0) {
    return absl::FailedPreconditionError(absl::StrCat("that would delete a running node: only ",
                                                      booting.size(), " are still booting"));
  }
  std::sort(booting.begin(), booting.end());
  for (auto taken = booting.end() + delta; taken != booting.end(); ++taken) {
    Terminate({*pool, taken->second}, habits().termination_delay);
  }
  EraseForgotten();
  return absl::OkStatus();
}

int32_t SimulatedCloud::Pool::TargetAt(absl::Time time) const {
  const auto is_in = [time](const auto& entry) { return entry.second.IsInTarget(time); };
  return static_cast<int32_t>(std::count_if(machines.begin(), machines.end(), is_in));
}

absl::Status SimulatedCloud::NoSuchGroup(const std::string& group) {
  return absl::NotFoundError("there is no group " + Quote(group));
}

absl::StatusOr<SimulatedCloud::Pool*> SimulatedCloud::FindPool(const std::string& group) {
  const auto found = pools_.find(group);
  if (found == pools_.end()) return NoSuchGroup(group);
  return &found->second;
}

const SimulatedCloud::Place* SimulatedCloud::FindMachine(const NodeRef& node) const {
  const bool has_id = !node.provider_id.empty();
  const auto& index = has_id ? by_id_ : by_name_;
  return FindOrNull(index, has_id ? ListedId(habits(), node.provider_id) : node.name);
}

absl::Status SimulatedCloud::CheckRoomFor(int64_t count) const {
  if (static_cast<int64_t>(by_id_.size()) + count <= kMaxInstances) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the simulated cloud holds at most ", kMaxInstances, " instances"));
}

void SimulatedCloud::Define(Pool& pool, SimulatedGroup group) {
  ++revision_;
  group.node_template = NodeFrom(std::move(group.node_template), NodeName(group.group.id, 0), "");
  pool.models.clear();
  for (const SimulatedGroup::Variant& variant : group.variants) {
    pool.models.push_back(std::make_shared<const kube::Node>(variant.node));
  }
  if (pool.models.empty()) pool.models = {std::make_shared<const kube::Node>(group.node_template)};
  pool.spec = std::move(group);
}

void SimulatedCloud::Add(Pool& pool, Machine machine) {
  const Place place{&pool, next_serial_++};
  by_id_[ListedId(habits(), machine.id)] = place;
  by_name_[machine.name] = place;
  pool.machines[place.serial] = std::move(machine);
  NoteLife(place);
}

SimulatedMachine SimulatedCloud::NameMachine(const Pool& pool) {
  // The first nodes may come from an earlier simulated cloud.
  for (;; ++next_serial_) {
    const std::string name = NodeName(pool.spec.group.id, next_serial_);
    const std::string id = ProviderId(habits(), name, next_serial_);
    if (!by_name_.contains(name) && !by_id_.contains(ListedId(habits(), id))) return {id, name};
  }
}

void SimulatedCloud::PlanLife(Pool& pool, Machine& machine, absl::Time wanted_at) {
  machine.wanted_at = machine.made_at = wanted_at;
  const bool unfilled = wanted_at < pool.silent_stock_out_ends;
  if (wanted_at < pool.reported_stock_out_ends) {
    machine.fate = Fate::kOutOfStock;
  } else if (unfilled && !habits().delivers_late) {
    machine.fate = Fate::kUnfilled;
  } else if (options_.fate) {
    machine.fate = options_.fate(pool.spec.group.id);
  }

  if (machine.fate == Fate::kOutOfStock || machine.fate == Fate::kUnfilled) {
    machine.made_at = kNever;
  } else if (unfilled) {
    machine.made_at = pool.silent_stock_out_ends;
  } else if (const absl::Duration gap = pool.spec.habits.trickle; gap > absl::ZeroDuration()) {
    machine.made_at = pool.last_trickle = std::max(pool.last_trickle + gap, wanted_at);
  }
  machine.boots_at = machine.fate == Fate::kBoots ? machine.made_at + options_.boot_delay : kNever;
  if (machine.fate == Fate::kUnfilled) {
    machine.deleted_at = machine.gone_at = wanted_at + habits().target_falls_back_after;
  }
}

void SimulatedCloud::Launch(Pool& pool, int32_t count, bool asked_long_ago) {
  const absl::Time now = clock_.Now();
  const std::vector<SimulatedGroup::Variant>& variants = pool.spec.variants;
  VariantPicker picker(pool.spec);
  for (const auto& [serial, machine] : pool.machines) {
    if (!variants.empty() && now < machine.deleted_at) picker.Count(*machine.model);
  }
  for (int32_t i = 0; i < count; ++i) {
    Machine machine = NameMachine(pool);
    PlanLife(pool, machine, asked_long_ago ? now : now + i * habits().launch_gap);
    if (asked_long_ago) machine.wanted_at = absl::InfinitePast();
    if (asked_long_ago && machine.made_at == now) machine.made_at = absl::InfinitePast();
    size_t variant = 0;
    if (variants.size() > 1) {
      const auto odd = options_.odd_variant ? options_.odd_variant(variants.size()) : std::nullopt;
      variant = odd ? *odd : picker.Likeliest();
      picker.Count(variants[variant].node);
    }
    machine.model = pool.models[variant];
    if (!variants.empty()) machine.price_per_hour = variants[variant].price_per_hour;
    Add(pool, std::move(machine));
  }
}

void SimulatedCloud::Terminate(Place place, absl::Duration delay) {
  const absl::Time now = clock_.Now();
  Machine& machine = place.machine();
  if (machine.made_at > now) machine.made_at = kNever;
  if (machine.boots_at > now) machine.boots_at = kNever;
  machine.deleted_at = std::min(machine.deleted_at, now);
  machine.gone_at = std::min(machine.gone_at, machine.made_at == kNever ? now : now + delay);
  machine.stops_at = habits().nodes_linger ? machine.gone_at : machine.deleted_at;
  place.pool->written_at = now;
  NoteLife(place);
}

void SimulatedCloud::NoteLife(Place place) {
  ++revision_;
  const Machine& machine = place.machine();
  const absl::Time now = clock_.Now();
  for (const absl::Time time : {machine.wanted_at, machine.made_at, machine.gone_at}) {
    if (now < time && time != kNever) changes_.insert(time);
  }
  if (machine.gone_at != kNever) to_erase_.emplace(machine.gone_at + habits().stale_for, place);
}

void SimulatedCloud::Erase(Place place) {
  const auto machine = place.pool->machines.find(place.serial);
  if (machine == place.pool->machines.end()) return;
  by_id_.erase(ListedId(habits(), machine->second.id));
  by_name_.erase(machine->second.name);
  place.pool->machines.erase(machine);
}

void SimulatedCloud::EraseForgotten() {
  const auto last = to_erase_.upper_bound(clock_.Now());
  for (auto entry = to_erase_.begin(); entry != last; ++entry) Erase(entry->second);
  to_erase_.erase(to_erase_.begin(), last);
}

void SimulatedCloud::PassTime() const {
  if (changes_.empty() || clock_.Now() < *changes_.begin()) return;
  changes_.erase(changes_.begin(), changes_.upper_bound(clock_.Now()));
  ++revision_;
}

}  // namespace plimsoll::cloudprovider

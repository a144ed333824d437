// A cloud whose machines exist only in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "cloudprovider/simulated/habits.h"
#include "cloudprovider/simulated/simulated_group.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider {

struct SimulatedCloudOptions {
  absl::Duration boot_delay;
  absl::Duration increase_lag;   // IncreaseSize waits this long before it takes effect,
  absl::Duration increase_hang;  // and this long after, before it answers.
  std::string gpu_label;
  // Asked for each new instance, and may not call the cloud. Without it, all boot.
  std::function<Fate(const std::string& group)> fate;
  // Likewise: which of `count` variants it is, or nothing for the likely one.
  std::function<std::optional<size_t>(size_t count)> odd_variant;
  CloudHabits habits;
};

// The calls of CloudProvider have the cloud's habits, and the others tell or change the truth.
// Thread-safe if the clock is.
class SimulatedCloud final : public CloudProvider {
 public:
  // Over all groups. A request for more is ResourceExhausted.
  static constexpr int64_t kMaxInstances = 200'000;

  // `clock` must outlive the cloud.
  SimulatedCloud(Clock& clock, SimulatedCloudOptions options);

  // Adds a group with a running instance for each of `nodes`, and `booting` more that start now.
  // The instance of a Node that has no provider ID is known by the Node's name.
  absl::Status AddGroup(SimulatedGroup group, const std::vector<kube::Node>& nodes = {},
                        int32_t booting = 0);

  // Changes a group's sizes, price, variants and habits. Its instances stay as they were launched.
  absl::Status UpdateGroup(SimulatedGroup group);
  // Makes `node` a running instance of the group, or the new form of the one that has its name.
  absl::Status Adopt(const std::string& group, const kube::Node& node);
  // What the group is asked for before `until` fails: with an error, or else `silently`.
  absl::Status RunOutOfStock(const std::string& group, absl::Time until, bool silently);
  // As DeleteNodes, but the machines are gone at once.
  absl::Status Destroy(const std::string& group, const std::vector<NodeRef>& nodes);

  const CloudHabits& habits() const { return options_.habits; }
  std::vector<SimulatedGroup> Groups() const;
  absl::StatusOr<int32_t> TrueTarget(const std::string& group) const;
  // All that are not gone, by group and then oldest first. `visit` may not call the cloud.
  void ForEachMachine(
      absl::FunctionRef<void(const SimulatedGroup&, const SimulatedMachine&)> visit) const;
  // Rises whenever a group changes, or an instance is asked for, made, deleted or gone.
  uint64_t revision() const;
  // When the revision will next rise with no call.
  absl::Time NextChange() const;

  std::string Name() const override { return "simulated cloud"; }
  absl::StatusOr<std::vector<Group>> NodeGroups() override;
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override;
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override;
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override;
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override;
  // Deletes all of `nodes`, or none if one is not the group's.
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override;
  // Takes back what has no machine, and then the newest of the instances that have not booted.
  absl::Status DecreaseTargetSize(const std::string& group, int32_t delta) override;
  absl::StatusOr<kube::Node> Template(const std::string& group) override;
  absl::StatusOr<GroupOptions> Options(const std::string& group,
                                       const GroupOptions& defaults) override;
  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time start, absl::Time end) override;
  absl::StatusOr<std::string> GpuLabel() override { return options_.gpu_label; }
  absl::StatusOr<std::vector<std::string>> GpuTypes() override;

 private:
  using Machine = SimulatedMachine;
  struct Pool {
    int32_t TargetAt(absl::Time time) const;

    SimulatedGroup spec;
    // For machines to share: one for each variant, or else the template.
    std::vector<std::shared_ptr<const kube::Node>> models;
    // By serial number. One that is gone stays for as long as a read may show it.
    std::map<uint64_t, Machine> machines;
    absl::Time written_at = absl::InfinitePast();
    absl::Time last_trickle = absl::InfinitePast();
    absl::Time reported_stock_out_ends = absl::InfinitePast();
    absl::Time silent_stock_out_ends = absl::InfinitePast();
  };
  struct Place {
    Machine& machine() const { return pool->machines.at(serial); }

    Pool* pool;
    uint64_t serial;
  };

  absl::Status Grow(const std::string& group, int32_t delta);
  absl::Status Delete(const std::string& group, const std::vector<NodeRef>& nodes,
                      absl::Duration delay);

  // The rest need `mutex_` held.
  static absl::Status NoSuchGroup(const std::string& group);
  absl::StatusOr<Pool*> FindPool(const std::string& group);
  const Place* FindMachine(const NodeRef& node) const;
  absl::Status CheckRoomFor(int64_t count) const;
  void Define(Pool& pool, SimulatedGroup group);
  void Add(Pool& pool, Machine machine);
  Machine NameMachine(const Pool& pool);
  void PlanLife(Pool& pool, Machine& machine, absl::Time wanted_at);
  void Launch(Pool& pool, int32_t count, bool asked_long_ago);
  void Terminate(Place place, absl::Duration delay);
  void NoteLife(Place place);
  void Erase(Place place);
  void EraseForgotten();
  void PassTime() const;

  // The moments that reads of the pool's instances and of its target show.
  absl::Time InstancesShown(const Pool& pool) const;
  absl::Time TargetShown(const Pool& pool) const;
  void List(const Machine& machine, absl::Time shown, std::vector<Instance>& instances) const;
  void AddPlaceholders(const Pool& pool, std::vector<Instance>& instances) const;
  const Pool* PoolLike(const NodeRef& node) const;

  Clock& clock_;
  const SimulatedCloudOptions options_;
  mutable std::mutex mutex_;
  std::map<std::string, Pool> pools_;
  absl::flat_hash_map<std::string, Place> by_id_;  // As listed.
  absl::flat_hash_map<std::string, Place> by_name_;
  std::multimap<absl::Time, Place> to_erase_;
  uint64_t next_serial_ = 1;
  uint64_t templates_given_ = 0;
  mutable std::set<absl::Time> changes_;  // Those that `revision_` does not count yet.
  mutable uint64_t revision_ = 0;
};

}  // namespace plimsoll::cloudprovider

// A cloud whose machines exist only in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "cloudprovider/clock.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider {

struct SimulatedGroup {
  Group group;
  kube::Node node_template;
  std::optional<double> price_per_hour;
  std::optional<GroupOptions> options;
};

// What becomes of a new instance.
enum class Fate : uint8_t {
  kBoots,
  kNeverRegisters,
  kOutOfStock,  // It is listed, with an error, but there is no machine.
};

struct SimulatedMachine {
  std::string id;
  std::string name;
  absl::Time boots_at;
  // The Node that it was given as, or its group's template when it was launched.
  std::shared_ptr<const kube::Node> model;
  bool given = false;
  Fate fate = Fate::kBoots;

  // As it would register.
  kube::Node ToNode() const;
};

struct SimulatedCloudOptions {
  absl::Duration boot_delay;
  absl::Duration increase_lag;   // IncreaseSize waits this long before it takes effect,
  absl::Duration increase_hang;  // and this long after, before it answers.
  std::string gpu_label;
  // Asked for each new instance, and may not call the cloud. Without it, all boot.
  std::function<Fate(const std::string& group)> fate;
};

// A group's target is always its number of instances. Thread-safe if the clock is.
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

  // Changes a group's sizes, price and template. Its instances stay as they were launched.
  absl::Status UpdateGroup(SimulatedGroup group);
  // Makes `node` a running instance of the group, or the new form of the one that has its name.
  absl::Status Adopt(const std::string& group, const kube::Node& node);

  std::vector<SimulatedGroup> Groups() const;
  // The truth, by group and then oldest first. `visit` may not call the cloud.
  void ForEachMachine(
      absl::FunctionRef<void(const SimulatedGroup&, const SimulatedMachine&)> visit) const;
  // Rises whenever a group changes, or an instance is added or removed.
  uint64_t revision() const;

  std::string Name() const override { return "simulated cloud"; }
  absl::StatusOr<std::vector<Group>> NodeGroups() override;
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override;
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override;
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override;
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override;
  // Deletes all of `nodes`, or none if one is not the group's.
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override;
  // Takes back the newest of the instances that have not booted.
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
    SimulatedGroup spec;
    std::shared_ptr<const kube::Node> model;  // Its template, for machines to share.
    std::map<uint64_t, Machine> machines;     // By serial number.
  };
  struct Place {
    Pool* pool;
    uint64_t serial;
  };

  // These need `mutex_` held.
  absl::StatusOr<Pool*> FindPool(const std::string& group);
  const Place* FindMachine(const NodeRef& node) const;
  const Pool* PoolToPrice(const NodeRef& node) const;
  absl::Status CheckRoomFor(int64_t count) const;
  void Define(Pool& pool, SimulatedGroup group);
  void Add(Pool& pool, Machine machine);
  void Launch(Pool& pool, int32_t count);
  void Remove(Pool& pool, uint64_t serial);

  absl::Status Grow(const std::string& group, int32_t delta);

  Clock& clock_;
  const SimulatedCloudOptions options_;
  mutable std::mutex mutex_;
  std::map<std::string, Pool> pools_;
  absl::flat_hash_map<std::string, Place> by_id_;
  absl::flat_hash_map<std::string, Place> by_name_;
  uint64_t next_serial_ = 1;
  uint64_t revision_ = 0;
};

}  // namespace plimsoll::cloudprovider

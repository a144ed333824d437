// The loop between a cluster and a cloud that a test moves by hand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/control/loop.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "tests/planner/story.h"

namespace plimsoll::story {

struct HandClock final : Clock {
  absl::Time Now() const override { return now; }
  void SleepUntil(absl::Time wake) override { now = wake; }

  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
};

// It has no scheduler, and an evicted pod is gone at once and for good.
struct HandCluster final : autoscaler::Cluster {
  Observation Observe() override { return {&state, ++revision, fresh}; }
  absl::Status EditNode(const std::string& name, const autoscaler::NodeEdit& edit) override;
  absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) override;
  absl::Status Nominate(const kube::Pod& /*pod*/, const std::string& /*node*/) override {
    return absl::OkStatus();
  }
  void Steer(const std::vector<autoscaler::Nomination>& /*nominations*/) override {}
  absl::Status UpdateStatus(const autoscaler::StatusUpdate& /*object*/) override {
    return absl::OkStatus();
  }
  absl::StatusOr<std::string> ReadLedger() override { return ledger; }
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override;
  void Record(autoscaler::Event event) override { events.push_back(std::move(event)); }

  kube::Node* Find(const std::string& name);

  autoscaler::ClusterState state;
  uint64_t revision = 0;
  absl::Status fresh;
  absl::Status eviction;      // What evictions answer.
  absl::Status ledger_write;  // What writes answer, after taking effect.
  std::string ledger;
  std::vector<std::string> evicted;  // "APP:GRACE".
  std::vector<autoscaler::Event> events;
};

// A cloud with whichever of real plugins' habits a test gives it.
struct QuirkyCloud final : cloudprovider::CloudProvider {
  using InstanceList = std::vector<cloudprovider::Instance>;

  explicit QuirkyCloud(cloudprovider::SimulatedCloud& truth) : real(truth) {}

  absl::StatusOr<std::vector<cloudprovider::Group>> NodeGroups() override {
    return real.NodeGroups();
  }
  absl::StatusOr<std::optional<cloudprovider::Group>> NodeGroupForNode(
      const cloudprovider::NodeRef& node) override;
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override;
  absl::StatusOr<InstanceList> Instances(const std::string& group) override;
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override;
  absl::Status DeleteNodes(const std::string& group,
                           const std::vector<cloudprovider::NodeRef>& nodes) override;
  absl::Status DecreaseTargetSize(const std::string& group, int32_t delta) override;
  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    return real.Template(group);
  }
  absl::StatusOr<double> NodePrice(const cloudprovider::NodeRef& node, absl::Time start,
                                   absl::Time end) override {
    return real.NodePrice(node, start, end);
  }

  cloudprovider::SimulatedCloud& real;
  std::function<void(InstanceList&)> edit_list;
  std::string unreadable_group;
  std::string absurd_group;  // Its target is the most that the wire carries.
  std::string full_group;    // It refuses every increase.
  int32_t extra_target = 0;
  int32_t most_per_increase = 1000;
  std::optional<absl::Status> delete_answer;              // If set, the call does nothing else.
  std::string unlistable_group;                           // Only its instances cannot be read.
  std::optional<absl::Status> increase_answer;            // If set, the call does nothing else.
  std::function<void(const std::string&)> before_target;  // Given the group.
  bool delete_keeps_target = false;
  bool disowns_all = false;
  int increases = 0, deletes = 0, decreases = 0, claims = 0, failed_lists = 0;
};

// Groups, nodes and pods are set up in `plan` as for a planner's test, before Start.
struct Rig {
  void Start();
  void Restart() { loop.emplace(cluster, cloud, clock, options); }
  // Runs cycles for that long. Instances register as they boot, and deregister when deleted.
  void RunFor(absl::Duration time);

  int Size(const std::string& group) { return real.TargetSize(group).value(); }
  int Count(const std::string& reason) const;  // Of the autoscaler's own events.
  bool IsTainted(const std::string& node);

  Cluster plan;
  autoscaler::LoopOptions options;
  std::function<bool(kube::Node&)> on_boot;  // May change the node, or say that it never registers.
  bool nodes_linger = false;                 // After their instances.

  HandClock clock;
  HandCluster cluster;
  cloudprovider::SimulatedCloud real{clock, {.boot_delay = absl::Minutes(1)}};
  QuirkyCloud cloud{real};
  std::optional<autoscaler::Loop> loop;
  absl::Status last;
};

}  // namespace plimsoll::story

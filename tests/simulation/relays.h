// Pass every call on, so that a test can override the one that it wants to go wrong.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "autoscaler/actuation/cluster.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::testing {

struct ClusterRelay : autoscaler::Cluster {
  explicit ClusterRelay(Cluster& cluster) : real(cluster) {}

  Observation Observe() override { return real.Observe(); }
  absl::Status EditNode(const std::string& name, const autoscaler::NodeEdit& edit) override {
    return real.EditNode(name, edit);
  }
  absl::Status Evict(const kube::Pod& pod, int64_t grace) override {
    return real.Evict(pod, grace);
  }
  absl::Status Nominate(const kube::Pod& pod, const std::string& node) override {
    return real.Nominate(pod, node);
  }
  void Steer(const std::vector<autoscaler::Nomination>& nominations) override {
    real.Steer(nominations);
  }
  absl::Status UpdateStatus(const autoscaler::StatusUpdate& object) override {
    return real.UpdateStatus(object);
  }
  absl::StatusOr<std::string> ReadLedger() override { return real.ReadLedger(); }
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override {
    return real.WriteLedger(expected, text);
  }
  absl::Status CheckLeading() override { return real.CheckLeading(); }
  void Record(autoscaler::Event event) override { real.Record(std::move(event)); }

  Cluster& real;
};

struct CloudRelay : cloudprovider::CloudProvider {
  using Group = cloudprovider::Group;
  using Instance = cloudprovider::Instance;
  using NodeRef = cloudprovider::NodeRef;

  explicit CloudRelay(CloudProvider& cloud) : real(cloud) {}

  absl::StatusOr<std::vector<Group>> NodeGroups() override { return real.NodeGroups(); }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    return real.NodeGroupForNode(node);
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return real.TargetSize(group);
  }
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) override {
    return real.Instances(group);
  }
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override {
    return real.IncreaseSize(group, delta);
  }
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override {
    return real.DeleteNodes(group, nodes);
  }
  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    return real.Template(group);
  }
  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time start, absl::Time end) override {
    return real.NodePrice(node, start, end);
  }

  CloudProvider& real;
};

}  // namespace plimsoll::testing

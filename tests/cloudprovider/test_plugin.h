// A plugin whose answers a test dictates, served on loopback.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "plimsoll/cloudprovider/plugin_client.h"
#include "plimsoll/cloudprovider/plugin_server.h"

namespace plimsoll::testing {

// Long enough that a busy machine never trips it.
inline constexpr absl::Duration kPatience = absl::Minutes(1);

inline std::unique_ptr<cloudprovider::CloudProvider> Connect(const std::string& address,
                                                             absl::Duration timeout = kPatience) {
  return cloudprovider::ConnectToPlugin({.address = address, .timeout = timeout}).value();
}

inline bool Says(const absl::Status& status, const std::string& words) {
  return std::string(status.message()).find(words) != std::string::npos;
}

// A node of 4 CPUs whose provider ID is cloud://NAME.
inline kube::Node Machine(const std::string& name, kube::Labels labels = {}) {
  const kube::ResourceList size = {{"cpu", kube::Quantity::FromValue(4)},
                                   {"pods", kube::Quantity::FromValue(110)}};
  return {.meta = {.name = name, .labels = std::move(labels)},
          .provider_id = "cloud://" + name,
          .capacity = size,
          .allocatable = size};
}

// One lock serialises its calls, and its targets change only at a Refresh, as some real ones' do.
// Change its fields only while no call is in progress.
class TestPlugin final : public cloudprovider::CloudProvider {
 public:
  using Group = cloudprovider::Group;
  using GroupOptions = cloudprovider::GroupOptions;
  using Instance = cloudprovider::Instance;
  using NodeRef = cloudprovider::NodeRef;

  struct Pool {
    int32_t target = 0;
    std::vector<Instance> instances;
    absl::StatusOr<kube::Node> node_template = Machine("template");
    absl::StatusOr<GroupOptions> options = absl::UnimplementedError("");
  };

  TestPlugin() : server(cloudprovider::ServePlugin(*this, {.address = "127.0.0.1:0"}).value()) {}
  ~TestPlugin() override { server.reset(); }

  Pool& AddGroup(const std::string& id, int32_t target, std::vector<Instance> instances = {}) {
    groups.push_back({.id = id, .max_size = 10});
    return pools[id] = {target, std::move(instances)};
  }

  absl::Status Refresh() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, pool] : pools) refreshed_targets_[id] = pool.target;
    return failures["Refresh"];
  }
  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    return Answer<std::vector<Group>>("NodeGroups", [&] { return groups; });
  }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    return Answer<std::optional<Group>>("NodeGroupForNode", [&] {
      asked_about.push_back(node.name);
      const std::string id = owner(node);
      return id.empty() ? std::nullopt : std::optional(Group{.id = id});
    });
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& id) override {
    return Answer<int32_t>("NodeGroupTargetSize", [&] { return refreshed_targets_[id]; });
  }
  absl::StatusOr<std::vector<Instance>> Instances(const std::string& id) override {
    return Answer<std::vector<Instance>>("NodeGroupNodes", [&] { return pools[id].instances; });
  }
  absl::StatusOr<kube::Node> Template(const std::string& id) override {
    return Answer<kube::Node>("NodeGroupTemplateNodeInfo", [&] { return pools[id].node_template; });
  }
  absl::StatusOr<GroupOptions> Options(const std::string& id, const GroupOptions&) override {
    return Answer<GroupOptions>("NodeGroupGetOptions", [&] { return pools[id].options; });
  }
  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time, absl::Time) override {
    return Answer<double>("PricingNodePrice", [&] { return price(node); });
  }
  absl::StatusOr<std::string> GpuLabel() override {
    return Answer<std::string>("GPULabel", [&] { return gpu_label; });
  }
  absl::Status DeleteNodes(const std::string&, const std::vector<NodeRef>&) override {
    return absl::UnimplementedError("");
  }
  absl::Status IncreaseSize(const std::string& id, int32_t delta) override {
    absl::Status answer;
    {
      const std::lock_guard lock(mutex_);
      increases.push_back(id + "+" + std::to_string(delta));
      answer = increase(id, delta);
    }
    before_answering();
    return answer;
  }

  std::vector<Group> groups;
  std::map<std::string, Pool> pools;
  std::string gpu_label;
  std::map<std::string, absl::Status> failures;  // By RPC.
  std::function<std::string(const NodeRef&)> owner = [](const NodeRef&) { return ""; };
  std::function<double(const NodeRef&)> price = [](const NodeRef&) { return 0; };
  std::function<absl::Status(const std::string&, int32_t)> increase = [this](const std::string& id,
                                                                             int32_t delta) {
    pools[id].target += delta;
    return absl::OkStatus();
  };
  std::function<void()> before_answering = [] {};  // IncreaseSize only.

  std::vector<std::string> asked_about;  // Node names.
  std::vector<std::string> increases;    // Such as "a+2".
  std::unique_ptr<cloudprovider::PluginServer> server;

 private:
  template <typename T>
  absl::StatusOr<T> Answer(const char* rpc, const std::function<absl::StatusOr<T>()>& answer) {
    const std::lock_guard lock(mutex_);
    if (!failures[rpc].ok()) return failures[rpc];
    return answer();
  }

  std::mutex mutex_;
  std::map<std::string, int32_t> refreshed_targets_;
};

}  // namespace plimsoll::testing

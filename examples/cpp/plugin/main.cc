// A whole externalgrpc plugin, for a rack of eight machines that are switched on and off.
#include <algorithm>
#include <csignal>
#include <iostream>
#include <mutex>
#include <set>

#include "plimsoll/cloudprovider/plugin_server.h"

namespace {

namespace cloud = plimsoll::cloudprovider;
namespace kube = plimsoll::kube;

constexpr int32_t kSlots = 8;
constexpr char kGroup[] = "rack";

// What a machine's kubelet is given as --provider-id.
std::string ProviderId(int slot) { return "rack://" + std::to_string(slot); }

class Rack : public cloud::CloudProvider {
 public:
  absl::StatusOr<std::vector<cloud::Group>> NodeGroups() override { return std::vector{group_}; }

  absl::StatusOr<std::optional<cloud::Group>> NodeGroupForNode(
      const cloud::NodeRef& node) override {
    const std::lock_guard lock(mutex_);
    return on_.contains(node.provider_id) ? std::optional(group_) : std::nullopt;
  }

  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    if (group != kGroup) return absl::NotFoundError("no such group");
    const std::lock_guard lock(mutex_);
    return static_cast<int32_t>(on_.size());
  }

  absl::StatusOr<std::vector<cloud::Instance>> Instances(const std::string& group) override {
    if (group != kGroup) return absl::NotFoundError("no such group");
    const std::lock_guard lock(mutex_);
    std::vector<cloud::Instance> instances;
    for (const std::string& id : on_) instances.push_back({id, cloud::Instance::State::kRunning});
    return instances;
  }

  absl::Status IncreaseSize(const std::string& group, int32_t delta) override {
    if (group != kGroup) return absl::NotFoundError("no such group");
    const std::lock_guard lock(mutex_);
    if (delta <= 0 || delta > kSlots - std::ssize(on_)) return absl::OutOfRangeError("bad delta");
    for (int slot = 0; delta > 0; ++slot) {
      if (on_.insert(ProviderId(slot)).second) --delta;  // Switch it on here, and do not wait.
    }
    return absl::OkStatus();
  }

  absl::Status DeleteNodes(const std::string& group,
                           const std::vector<cloud::NodeRef>& nodes) override {
    const std::lock_guard lock(mutex_);
    const auto is_on = [&](const cloud::NodeRef& node) { return on_.contains(node.provider_id); };
    if (group != kGroup || !std::all_of(nodes.begin(), nodes.end(), is_on)) {
      return absl::NotFoundError("not a machine of this group");
    }
    for (const cloud::NodeRef& node : nodes) on_.erase(node.provider_id);  // Switch it off here.
    return absl::OkStatus();
  }

  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    if (group != kGroup) return absl::NotFoundError("no such group");
    kube::Node node;
    node.meta.name = "rack-template";
    node.meta.labels = {{"kubernetes.io/hostname", node.meta.name}, {"kubernetes.io/os", "linux"}};
    node.capacity = {{"cpu", kube::Quantity::FromValue(16)},
                     {"memory", kube::Quantity::Parse("64Gi").value()},
                     {"pods", kube::Quantity::FromValue(110)}};
    node.allocatable = node.capacity;
    return node;
  }

 private:
  const cloud::Group group_ = {.id = kGroup, .min_size = 0, .max_size = kSlots};
  std::mutex mutex_;  // Calls come from several threads.
  std::set<std::string> on_;
};

}  // namespace

int main(int argc, char** argv) {
  // Blocked before the server's threads start, so that only sigwait sees them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  Rack rack;
  const auto server = cloud::ServePlugin(rack, {.address = argc > 1 ? argv[1] : "127.0.0.1:8086"});
  if (!server.ok()) {
    std::cerr << server.status() << '\n';
    return 1;
  }
  std::cout << "listening on " << (*server)->Address() << std::endl;
  int received = 0;
  sigwait(&stop, &received);
}

#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/simulation/crash.h"
#include "autoscaler/simulation/effect.h"
#include "autoscaler/simulation/random.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler::simulation {

// What will happen later, whatever becomes of the process that caused it.
using Agenda = std::multimap<absl::Time, std::function<void()>>;

// A cloud behind a plugin whose calls fail, lose their answers and take effect late. Calls must
// come one at a time and in a fixed order, or a seed would not replay.
class FaultyCloud final : public cloudprovider::CloudProvider {
 public:
  using Group = cloudprovider::Group;
  using GroupOptions = cloudprovider::GroupOptions;
  using NodeRef = cloudprovider::NodeRef;

  FaultyCloud(CloudProvider& cloud, const Clock& clock, Random& random, Crash& crash,
              Agenda& agenda, EffectHook on_effect)
      : cloud_(cloud),
        clock_(clock),
        random_(random),
        crash_(crash),
        agenda_(agenda),
        on_effect_(std::move(on_effect)) {}

  absl::Status IncreaseSize(const std::string& group, int32_t delta) override;
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override;
  absl::Status DecreaseTargetSize(const std::string& group, int32_t delta) override;

  std::string Name() const override { return cloud_.Name(); }
  absl::Status Refresh() override {
    return Read([&] { return cloud_.Refresh(); });
  }
  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    return Read([&] { return cloud_.NodeGroups(); });
  }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    return Read([&] { return cloud_.NodeGroupForNode(node); });
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return Read([&] { return cloud_.TargetSize(group); });
  }
  absl::StatusOr<std::vector<cloudprovider::Instance>> Instances(
      const std::string& group) override {
    return Read([&] { return cloud_.Instances(group); });
  }
  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    return Read([&] { return cloud_.Template(group); });
  }
  absl::StatusOr<GroupOptions> Options(const std::string& group,
                                       const GroupOptions& defaults) override {
    return Read([&] { return cloud_.Options(group, defaults); });
  }
  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time start, absl::Time end) override {
    return Read([&] { return cloud_.NodePrice(node, start, end); });
  }
  absl::StatusOr<std::string> GpuLabel() override {
    return Read([&] { return cloud_.GpuLabel(); });
  }
  absl::StatusOr<std::vector<std::string>> GpuTypes() override {
    return Read([&] { return cloud_.GpuTypes(); });
  }

 private:
  template <typename Function>
  auto Read(Function call) -> decltype(call()) {
    return crash_.Make(Crash::Call::kRead, [&]() -> decltype(call()) {
      if (random_.FailsCall()) return Failure();
      return call();
    });
  }
  absl::Status Write(Effect effect, std::function<absl::Status()> call);
  absl::Status Failure();

  CloudProvider& cloud_;
  const Clock& clock_;
  Random& random_;
  Crash& crash_;
  Agenda& agenda_;
  EffectHook on_effect_;
};

}  // namespace plimsoll::autoscaler::simulation

#include "autoscaler/simulation/scenario_check.h"

#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/simulation/controllers.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "kube/manifest/input_limits.h"
#include "kube/text.h"

namespace plimsoll::autoscaler::simulation {
namespace {

using kube::Scenario;

absl::Status Require(const std::set<std::string>& known, const std::string& name, const char* field,
                     const char* what) {
  if (known.contains(name)) return absl::OkStatus();
  const std::vector<std::string_view> names(known.begin(), known.end());
  const std::string_view nearest = NearestWord(name, names);
  return absl::InvalidArgumentError(absl::StrCat(".", field, ": there is no ", what, " ",
                                                 Quote(name), " by then",
                                                 nearest.empty() ? "" : DidYouMean(nearest)));
}

// Each message continues the action's location.
class Checker {
 public:
  Checker(const kube::Objects& objects, const std::vector<NodeGroup>& groups)
      : workloads_(ScalableWorkloads(objects)), nodes_(objects.nodes) {
    for (const NodeGroup& group : groups) groups_.insert(group.name);
  }

  absl::Status operator()(const Scenario::Scale& scale) {
    absl::Status status = Require(workloads_, scale.workload, "workload", "scalable workload");
    status.Update(Want(scale.workload, scale.replicas, ".replicas"));
    return status;
  }

  absl::Status operator()(const Scenario::StockOut& stock_out) const {
    return Require(groups_, stock_out.node_group, "nodeGroup", "node group");
  }

  absl::Status operator()(const Scenario::LoseNodes& loss) const {
    return Require(groups_, loss.node_group, "nodeGroup", "node group");
  }

  absl::Status operator()(const Scenario::Apply& apply) {
    workloads_.merge(ScalableWorkloads(apply.objects));
    nodes_.insert(nodes_.end(), apply.objects.nodes.begin(), apply.objects.nodes.end());
    absl::Status status;
    for (const kube::Workload& workload : apply.objects.workloads) {
      const std::string name = kube::QualifiedName(workload.meta);
      status.Update(
          Want(name, workload.replicas,
               absl::StrCat(": ", workload.kind, "/", Printable(name), ": spec.replicas")));
    }
    for (const kube::NodeGroupManifest& group : apply.node_groups) status.Update(Check(group));
    return status;
  }

 private:
  absl::Status Want(const std::string& workload, int64_t replicas, const std::string& field) {
    total_replicas_ += replicas - std::exchange(replicas_[workload], replicas);
    if (total_replicas_ <= kube::kMaxMissingPods) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(field, ": brings the scenario's replicas to ",
                                                   total_replicas_, ", past the limit of ",
                                                   kube::kMaxMissingPods));
  }

  absl::Status Check(kube::NodeGroupManifest group) {
    constexpr int64_t kMost = cloudprovider::SimulatedCloud::kMaxInstances;
    if (group.target_size.value_or(0) > kMost) {
      return absl::InvalidArgumentError(absl::StrCat(": NodeGroup/", Printable(group.meta.name),
                                                     ": spec.targetSize: must be at most ", kMost));
    }
    if (!groups_.insert(group.meta.name).second) return absl::OkStatus();
    group.source.clear();
    return GroupsFromManifests({group}, nodes_, {}).status();
  }

  std::set<std::string> workloads_;
  std::set<std::string> groups_;
  std::vector<kube::Node> nodes_;
  std::map<std::string, int64_t> replicas_;
  int64_t total_replicas_ = 0;
};

}  // namespace

absl::Status CheckScenario(const Scenario& scenario, const kube::Objects& objects,
                           const std::vector<NodeGroup>& groups) {
  if (scenario.events.empty()) return absl::OkStatus();
  Checker checker(objects, groups);
  for (const Scenario::Event& event : scenario.events) {
    const absl::Status status = std::visit(checker, event.action);
    if (status.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(event.location, status.message()));
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::autoscaler::simulation

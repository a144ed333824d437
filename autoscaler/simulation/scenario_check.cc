#include "autoscaler/simulation/scenario_check.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/simulation/controllers.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/pod_count_limit.h"
#include "kube/pod_bytes.h"

namespace plimsoll::autoscaler::simulation {
namespace {

using kube::Scenario;

constexpr int64_t kMaxInstances = cloudprovider::SimulatedCloud::kMaxInstances;
constexpr size_t kMaxMadeNodeBytes = 512 * kube::kMebibyte;

absl::Status Require(const std::set<std::string>& known, const std::string& name, const char* field,
                     const char* what) {
  if (known.contains(name)) return absl::OkStatus();
  const std::vector<std::string_view> names(known.begin(), known.end());
  const std::string_view nearest = NearestWord(name, names);
  return absl::InvalidArgumentError(absl::StrCat(".", field, ": there is no ", what, " ",
                                                 Quote(name), " by then",
                                                 nearest.empty() ? "" : DidYouMean(nearest)));
}

// The nodes that the input itself asks for, and the most pods that DaemonSets could start on them.
class AskedNodes {
 public:
  explicit AskedNodes(const kube::Objects& objects) : first_nodes_(std::ssize(objects.nodes)) {
    for (const kube::Workload& workload : objects.workloads) Note(workload, /*applied=*/false);
  }

  void Note(const kube::Workload& workload, bool applied) {
    if (workload.kind != "DaemonSet") return;
    const std::string name = kube::QualifiedName(workload.meta);
    size_t& bytes = bytes_[name];
    const size_t most = std::max(bytes, kube::BytesPerPod(workload));
    total_bytes_ += most - std::exchange(bytes, most);
    if (applied) applied_.insert(name);
  }

  void Want(const std::string& source, int64_t count, size_t bytes_each) {
    int64_t& most = wanted_[source];
    const int64_t more = std::max<int64_t>(count - most, 0);
    most += more;
    new_nodes_ += more;
    node_bytes_ += more * bytes_each;
  }

  absl::Status Check(const std::string& where) const {
    if (node_bytes_ > kMaxMadeNodeBytes) {
      return absl::InvalidArgumentError(where + ": brings the copies of node templates past " +
                                        kube::LimitOfBytes(kMaxMadeNodeBytes));
    }
    if (bytes_.empty()) return absl::OkStatus();
    kube::PodCountLimit pdb;
    pdb.Add(std::ssize(bytes_) * new_nodes_ + std::ssize(applied_) * first_nodes_,
            total_bytes_ / bytes_.size());
    if (!pdb.IsExceeded()) return absl::OkStatus();
    return absl::InvalidArgumentError(where + ": " + pdb.Problem("the DaemonSets' pods"));
  }

 private:
  const int64_t first_nodes_;  // These have their pods already.
  int64_t new_nodes_ = 0;
  size_t node_bytes_ = 0;
  std::map<std::string, int64_t> wanted_;
  std::map<std::string, size_t> bytes_;
  size_t total_bytes_ = 0;
  std::set<std::string> applied_;
};

// Each message continues the action's location.
class Checker {
 public:
  Checker(const kube::Objects& objects, const std::vector<NodeGroup>& groups,
          AskedNodes& wanted_nodes)
      : nodes_(objects.nodes), wanted_nodes_(wanted_nodes) {
    for (const NodeGroup& group : groups) groups_.insert(group.name);
    Learn(objects);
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
    Learn(apply.objects);
    nodes_.insert(nodes_.end(), apply.objects.nodes.begin(), apply.objects.nodes.end());
    absl::Status status;
    for (const kube::Workload& workload : apply.objects.workloads) {
      wanted_nodes_.Note(workload, /*applied=*/true);
      const std::string name = kube::QualifiedName(workload.meta);
      status.Update(
          Want(name, workload.replicas,
               absl::StrCat(": ", workload.kind, "/", Printable(name), ": spec.replicas")));
    }
    for (const kube::Node& node : apply.objects.nodes) {
      wanted_nodes_.Want("Node/" + node.meta.name, 1, /*bytes_each=*/0);
    }
    for (const kube::NodeGroupManifest& group : apply.node_groups) {
      status.Update(Check(group));
      wanted_nodes_.Want("NodeGroup/" + group.meta.name,
                         std::max(group.min_size, group.target_size.value_or(0)),
                         kube::BytesOf(group.node_template));
    }
    status.Update(wanted_nodes_.Check(""));
    return status;
  }

 private:
  struct Replicas {
    int64_t count = 0;
    size_t bytes_each = 0;
  };

  void Learn(const kube::Objects& objects) {
    workloads_.merge(ScalableWorkloads(objects));
    for (const kube::Workload& workload : objects.workloads) {
      const size_t bytes = kube::BytesPerPod(workload);
      template_bytes_[kube::QualifiedName(workload.meta)] = bytes;
      if (workload.meta.controller) largest_owned_ = std::max(largest_owned_, bytes);
    }
    for (const kube::Pod& pod : objects.pods) {
      if (pod.meta.controller) largest_owned_ = std::max(largest_owned_, kube::BytesOf(pod));
    }
  }

  absl::Status Want(const std::string& workload, int64_t count, const std::string& field) {
    const Replicas now = {count, FindOr(template_bytes_, workload, largest_owned_)};
    const Replicas before = std::exchange(replicas_[workload], now);
    pod_limit_.Add(-before.count, before.bytes_each);
    pod_limit_.Add(now.count, now.bytes_each);
    if (pod_limit_.IsExceeded()) {
      return absl::InvalidArgumentError(field + ": " +
                                        pod_limit_.Problem("the scenario's replicas"));
    }
    starts_ += std::max<int64_t>(now.count - before.count, 0);
    if (starts_ <= kube::kMaxScenarioPodStarts) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(field, ": brings the pods that the scenario starts to ", starts_,
                     ", past the limit of ", kube::kMaxScenarioPodStarts));
  }

  absl::Status Check(kube::NodeGroupManifest group) {
    if (group.target_size.value_or(0) > kMaxInstances) {
      return absl::InvalidArgumentError(absl::StrCat(": NodeGroup/", Printable(group.meta.name),
                                                     ": spec.targetSize: must be at most ",
                                                     kMaxInstances));
    }
    if (!groups_.insert(group.meta.name).second) return absl::OkStatus();
    group.source.clear();
    return GroupsFromManifests({group}, nodes_, {}).status();
  }

  std::set<std::string> workloads_;
  std::set<std::string> groups_;
  std::vector<kube::Node> nodes_;
  AskedNodes& wanted_nodes_;
  std::map<std::string, size_t> template_bytes_;
  size_t largest_owned_ = 0;  // Stands in for the template of an owner that is absent.
  std::map<std::string, Replicas> replicas_;
  kube::PodCountLimit pod_limit_;
  int64_t starts_ = 0;
};

}  // namespace

absl::Status CheckScenario(const Scenario& scenario, const kube::Objects& objects,
                           const std::vector<NodeGroup>& groups) {
  AskedNodes wanted_nodes(objects);
  int64_t instances = 0;
  for (const NodeGroup& group : groups) {
    instances += std::ssize(group.members) + group.upcoming;
    if (instances > kMaxInstances) {
      return absl::InvalidArgumentError(absl::StrCat(
          "NodeGroup/", Printable(group.name), ": brings the simulated cloud past the limit of ",
          kMaxInstances, " instances"));
    }
    wanted_nodes.Want("NodeGroup/" + group.name,
                      std::max<int64_t>(group.upcoming, group.min_size - std::ssize(group.members)),
                      kube::BytesOf(group.node_template));
    const absl::Status status = wanted_nodes.Check("NodeGroup/" + Printable(group.name));
    if (!status.ok()) return status;
  }
  if (scenario.events.empty()) return absl::OkStatus();
  Checker checker(objects, groups, wanted_nodes);
  for (const Scenario::Event& event : scenario.events) {
    const absl::Status status = std::visit(checker, event.action);
    if (status.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(event.location, status.message()));
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::autoscaler::simulation

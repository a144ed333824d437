#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/clusterapi/annotations.h"
#include "cloudprovider/clusterapi/clusterapi.h"
#include "cloudprovider/clusterapi/machine_deleter.h"
#include "cloudprovider/clusterapi/management_cache.h"
#include "cloudprovider/clusterapi/writes.h"

namespace plimsoll::clusterapi {
namespace {

using absl::FailedPreconditionError;
using cloudprovider::Group;
using cloudprovider::GroupOptions;
using cloudprovider::NodeRef;
using Groups = std::shared_ptr<const clusterapi::NodeGroups>;
using GroupPointer = std::shared_ptr<const NodeGroup>;

// Reads are answered from the objects as they were at the last Refresh or resize.
class Provider final : public cloudprovider::CloudProvider {
 public:
  Provider(std::unique_ptr<kube::Client> client, clusterapi::Options options)
      : client_(std::move(client)), options_(std::move(options)), cache_(*client_, options_) {}
  // A list that is under way would otherwise hold up the exit.
  ~Provider() override { client_->Cancel(kube::Lane::kUrgent); }

  std::string Name() const override { return "Cluster API"; }
  absl::StatusOr<std::string> GpuLabel() override { return "cluster-api/accelerator"; }

  absl::Status Refresh() override {
    const absl::Status synced = cache_.Sync();
    if (!synced.ok()) return CallError(*this, {"Refresh"}, synced);
    TakeGroups();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    const absl::StatusOr<Groups> groups = Current();
    if (!groups.ok()) return groups.status();
    std::vector<Group> specs;
    for (const auto& [id, group] : (*groups)->by_id()) specs.push_back(group.spec);
    return specs;
  }

  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    const absl::StatusOr<Groups> groups = Current();
    if (!groups.ok()) return groups.status();
    const NodeGroup* group = (*groups)->Find(node).group;
    return group == nullptr ? std::nullopt : std::optional(group->spec);
  }

  absl::StatusOr<int32_t> TargetSize(const std::string& id) override {
    const absl::StatusOr<GroupPointer> group = Find("NodeGroupTargetSize", id);
    if (!group.ok()) return group.status();
    const std::lock_guard lock(mutex_);
    told_[id] = (*group)->object.meta.generation;
    return (*group)->target;
  }

  absl::StatusOr<std::vector<cloudprovider::Instance>> Instances(const std::string& id) override {
    const absl::StatusOr<GroupPointer> group = Find("NodeGroupNodes", id);
    if (!group.ok()) return group.status();
    return (*group)->Instances();
  }

  absl::StatusOr<kube::Node> Template(const std::string& id) override {
    constexpr char kCall[] = "NodeGroupTemplateNodeInfo";
    const absl::StatusOr<GroupPointer> group = Find(kCall, id);
    if (!group.ok()) return group.status();
    const Scalable& object = (*group)->object;
    absl::StatusOr<kube::Node> node = NodeTemplateOf(object, cache_.TemplateOf(object), options_);
    return node.ok() ? node : CallError(*this, {kCall, id}, node.status());
  }

  absl::StatusOr<GroupOptions> Options(const std::string& id,
                                       const GroupOptions& defaults) override {
    const absl::StatusOr<GroupPointer> group = Find("NodeGroupGetOptions", id);
    if (!group.ok()) return group.status();
    const GroupOptions options = GroupOptionsOf((*group)->object, options_, defaults);
    // Over gRPC, Cluster Autoscaler would zero the defaults that the protocol lacks.
    if (options == defaults) return CloudProvider::Options(id, defaults);
    return options;
  }

  absl::Status IncreaseSize(const std::string& id, int32_t delta) override {
    return Resize("NodeGroupIncreaseSize", id, [&](const NodeGroup& group) {
      if (delta <= 0) return absl::InvalidArgumentError("the delta must be positive");
      if (delta > group.spec.max_size - group.target - group.stuck &&
          group.spec.cannot_resize.empty())
        return FailedPreconditionError(absl::StrCat("its maximum size is ", group.spec.max_size));
      return AddReplicas(group, delta);
    });
  }

  absl::Status DecreaseTargetSize(const std::string& id, int32_t delta) override {
    return Resize("NodeGroupDecreaseTargetSize", id, [&](const NodeGroup& group) {
      if (delta >= 0) return absl::InvalidArgumentError("the delta must be negative");
      if (group.rolling_out || group.target + delta < group.live)
        return FailedPreconditionError("Cluster API would delete Machines of its own choice");
      // Replicas that will never be filled hold quota, so as many go as may.
      const int32_t allowed = std::clamp(group.spec.min_size - group.target, delta, 0);
      absl::Status status = AddReplicas(group, allowed);
      if (allowed != delta)
        status.Update(
            FailedPreconditionError(absl::StrCat("its minimum size is ", group.spec.min_size)));
      return status;
    });
  }

  absl::Status DeleteNodes(const std::string& id, const std::vector<NodeRef>& nodes) override {
    return Resize("NodeGroupDeleteNodes", id, [&](const NodeGroup& /*group*/) {
      return DeleteMachines(*client_, cache_, options_, id, nodes);
    });
  }

 private:
  void TakeGroups() {
    const std::lock_guard lock(mutex_);
    groups_ = cache_.Groups();
    std::erase_if(told_,
                  [&](const auto& entry) { return !groups_->by_id().contains(entry.first); });
  }

  absl::StatusOr<Groups> Current() {
    std::unique_lock lock(mutex_);
    if (groups_ != nullptr) return groups_;
    lock.unlock();
    if (absl::Status refreshed = Refresh(); !refreshed.ok()) return refreshed;
    lock.lock();
    return groups_;
  }

  absl::StatusOr<GroupPointer> Find(const char* call, const std::string& id) {
    const absl::StatusOr<Groups> groups = Current();
    if (!groups.ok()) return groups.status();
    const NodeGroup* group = FindOrNull((*groups)->by_id(), id);
    if (group == nullptr) return CallError(*this, {call, id}, absl::NotFoundError("no such group"));
    return GroupPointer(*groups, group);
  }

  // Hands `change` the group as it is now.
  absl::Status Resize(const char* call, const std::string& id,
                      absl::FunctionRef<absl::Status(const NodeGroup&)> change) {
    const std::lock_guard one_at_a_time(resizing_);
    if (const absl::Status refreshed = Refresh(); !refreshed.ok())
      return FailedPreconditionError(refreshed.message());
    const absl::StatusOr<GroupPointer> group = Find(call, id);
    if (!group.ok()) return group.status();
    absl::Status status = change(**group);
    TakeGroups();
    if (!status.ok()) return CallError(*this, {call, id}, status);
    const std::lock_guard lock(mutex_);
    // The caller knows of its own change.
    if (int64_t* told = FindOrNull(told_, id); told && *told == (*group)->object.meta.generation) {
      const NodeGroup* after = FindOrNull(groups_->by_id(), id);
      *told += after != nullptr && after->target != (*group)->target ? 1 : 0;
    }
    return status;
  }

  // A delta that suited the size that the caller read may pass a limit from any other.
  absl::Status AddReplicas(const NodeGroup& group, int32_t delta) {
    if (!group.spec.cannot_resize.empty()) return FailedPreconditionError(group.spec.cannot_resize);
    if (delta == 0) return absl::OkStatus();
    Scalable seen = group.object;
    {
      const std::lock_guard lock(mutex_);
      seen.meta.generation = FindOr(told_, group.spec.id, seen.meta.generation);
    }
    const int32_t replicas = group.ReplicasFor(group.target + delta);
    absl::Status status = SetReplicas(*client_, seen, replicas);
    if (status.ok()) cache_.NoteReplicas(seen, replicas);
    return status;
  }

  const std::unique_ptr<kube::Client> client_;
  const clusterapi::Options options_;
  ManagementCache cache_;
  std::mutex resizing_;

  std::mutex mutex_;
  Groups groups_;
  std::map<std::string, int64_t> told_;  // By group, the generation whose target was last read.
};

}  // namespace

std::unique_ptr<cloudprovider::CloudProvider> MakeProvider(std::unique_ptr<kube::Client> management,
                                                           Options options) {
  return std::make_unique<Provider>(std::move(management), std::move(options));
}

}  // namespace plimsoll::clusterapi

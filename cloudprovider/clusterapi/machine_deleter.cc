#include "cloudprovider/clusterapi/machine_deleter.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/clusterapi/writes.h"
#include "cloudprovider/instance_ref.h"

namespace plimsoll::clusterapi {
namespace {

using absl::FailedPreconditionError;
using Names = std::set<std::string>;

constexpr absl::Duration kWaitForMarks = absl::Seconds(5);
// Cluster API picks Machines from a cache of its own, which may be a little behind ours.
constexpr absl::Duration kCacheLag = absl::Milliseconds(500);
constexpr absl::Duration kWaitForDeletion = absl::Seconds(1);
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);

class Deleter {
 public:
  Deleter(kube::Client& client, ManagementCache& cache, const Options& options,
          const std::string& id)
      : client_(client), cache_(cache), mark_key_(MarkKey(options)), id_(id) {}

  absl::Status Run(const std::vector<cloudprovider::NodeRef>& nodes) {
    absl::Status status = Reread();
    if (status.ok()) status = Choose(nodes);
    if (!status.ok() || chosen_.empty()) return status;
    status = CheckGroup();
    if (!status.ok()) return status;

    const Scalable seen = group_->object;
    const int32_t replicas = group_->target - static_cast<int32_t>(chosen_.size());
    absl::Status rest = kept_for_minimum_ ? AtMinimum() : absl::OkStatus();
    marking_ = true;
    status = MarkOnly(chosen_);
    if (status.ok()) status = WaitForMarks();
    if (status.ok()) status = SetReplicas(client_, seen, replicas);
    if (status.ok()) {
      cache_.NoteReplicas(seen, replicas);
      WaitUntil(kWaitForDeletion, [&] { return Marked().empty(); });
      return rest;
    }
    // What is left is cleared by the next delete.
    if (!absl::IsUnavailable(status) && group_ != nullptr) MarkOnly({}).IgnoreError();
    return status;
  }

 private:
  absl::Status Reread() {
    groups_ = cache_.Groups();
    group_ = FindOrNull(groups_->by_id(), id_);
    return group_ == nullptr ? absl::NotFoundError("there is no such group") : absl::OkStatus();
  }

  template <typename Condition>
  bool WaitUntil(absl::Duration timeout, Condition holds) {
    for (const absl::Duration until = Uptime() + timeout; Reread().ok() && Uptime() < until;
         absl::SleepFor(kPollInterval)) {
      if (holds()) return true;
    }
    return false;
  }

  // Those that have our mark, and that Cluster API is not deleting yet.
  Names Marked() const {
    Names names;
    for (const Machine& machine : group_->machines) {
      if (!machine.meta.deleted && FindOr(machine.meta.annotations, mark_key_) == kOurMark)
        names.insert(machine.meta.name);
    }
    return names;
  }

  // Leaves out those that are going already, so that a call which is repeated takes no more.
  absl::Status Choose(const std::vector<cloudprovider::NodeRef>& nodes) {
    const Names going = group_->live > group_->target && !group_->rolling_out ? Marked() : Names();
    std::vector<std::string> nodeless;
    for (const cloudprovider::NodeRef& node : nodes) {
      const auto [owner, machine] = groups_->Find(node);
      if (owner != group_)
        return FailedPreconditionError(Quote(node.name) + " is not in the group");
      if (machine == nullptr) return FailedPreconditionError(Quote(node.name) + " has no Machine");
      if (machine->meta.deleted || going.contains(machine->meta.name)) continue;
      if (cloudprovider::IsTakenForUnregistered(node) && !machine->node.empty() &&
          !machine->node_deleted) {
        return FailedPreconditionError(absl::StrCat(
            "Machine ", machine->meta.name, " has a Node, perhaps in another cluster: name this ",
            "one with --node-group-auto-discovery=clusterapi:namespace=N,clusterName=C"));
      }
      chosen_.insert(machine->meta.name);
      if (machine->node.empty()) nodeless.push_back(machine->meta.name);
    }
    // Failed Machines hold quota, so as many go as may.
    for (const std::string& name : nodeless) {
      if (chosen_.size() == 1 || !GoesBelowMinimum()) break;
      chosen_.erase(name);
      kept_for_minimum_ = true;
    }
    return absl::OkStatus();
  }

  bool GoesBelowMinimum() const {
    return group_->target - std::ssize(chosen_) < group_->spec.min_size;
  }
  absl::Status AtMinimum() const {
    return FailedPreconditionError(absl::StrCat("its minimum size is ", group_->spec.min_size));
  }

  absl::Status CheckGroup() const {
    const cloudprovider::Group& spec = group_->spec;
    if (!spec.cannot_resize.empty()) return FailedPreconditionError(spec.cannot_resize);
    // The marks of this very call are not ones that were ignored.
    if (!spec.cannot_delete.empty() && !(marking_ && group_->has_ignored_mark))
      return FailedPreconditionError(spec.cannot_delete);
    return GoesBelowMinimum() ? AtMinimum() : absl::OkStatus();
  }

  // A mark that a crash left behind would take the place of one of these.
  absl::Status MarkOnly(const Names& names) {
    const Names marked = Marked();
    absl::Status status;
    for (const Machine& machine : group_->machines) {
      const std::string& name = machine.meta.name;
      if (marked.contains(name) || chosen_.contains(name))
        status.Update(SetMark(client_, machine, mark_key_, names.contains(name)));
      if (!status.ok()) break;
    }
    return status;
  }

  absl::Status WaitForMarks() {
    const auto shown = [&] { return Marked() == chosen_; };
    if (WaitUntil(kWaitForMarks, shown)) absl::SleepFor(kCacheLag);
    if (absl::Status read = Reread(); !read.ok()) return read;
    return shown() ? CheckGroup() : FailedPreconditionError("its Machines do not show their marks");
  }

  kube::Client& client_;
  ManagementCache& cache_;
  const std::string mark_key_;
  const std::string& id_;
  std::shared_ptr<const NodeGroups> groups_;
  const NodeGroup* group_ = nullptr;
  Names chosen_;
  bool marking_ = false;
  bool kept_for_minimum_ = false;
};

}  // namespace

absl::Status DeleteMachines(kube::Client& client, ManagementCache& cache, const Options& options,
                            const std::string& group,
                            const std::vector<cloudprovider::NodeRef>& nodes) {
  return Deleter(client, cache, options, group).Run(nodes);
}

}  // namespace plimsoll::clusterapi

#include "autoscaler/control/buffer_status.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/model/stand_ins.h"
#include "base/text.h"
#include "kube/conditions.h"

namespace plimsoll::autoscaler {
namespace {

kube::Condition Provisioning(const BufferOutcome& outcome) {
  if (!outcome.valid) return {"Provisioning", "False", "NotReadyForProvisioning", outcome.message};
  if (outcome.wanted == 0) return {"Provisioning", "False", "BufferIsEmpty", "it wants no pod"};
  return {"Provisioning", "True", "FakePodsInjected",
          absl::StrCat("room is planned for ", outcome.placed, " of ", Count(outcome.wanted, "pod"),
                       outcome.message.empty() ? "" : ": ", outcome.message)};
}

void SetStatus(const BufferOutcome& outcome, const ClusterState& state, bool acts,
               kube::CapacityBuffer& buffer) {
  kube::CapacityBuffer::Status& status = buffer.status;
  const kube::PodTemplate* model =
      FindPodTemplate(state.objects, buffer.meta.namespace_name, buffer.pod_template);
  status.replicas = outcome.valid ? std::optional(outcome.wanted) : std::nullopt;
  status.pod_template = model == nullptr ? "" : model->meta.name;
  status.pod_template_generation = model == nullptr ? 0 : model->meta.generation;

  const auto set = [&](kube::Condition condition) {
    condition.observed_generation = buffer.meta.generation;
    kube::SetCondition(std::move(condition), state.now, status.conditions);
  };
  set(outcome.valid ? kube::Condition{"ReadyForProvisioning", "True", "AttributesSetSuccessfully",
                                      "it wants " + Count(outcome.wanted, "pod")}
                    : kube::Condition{"ReadyForProvisioning", "False", "error", outcome.message});
  if (acts) set(Provisioning(outcome));
  set({"LimitedByQuotas", outcome.cut_by_resource_quota ? "True" : "False",
       "ResourceQuotasAllocated",
       outcome.cut_by_resource_quota ? "a ResourceQuota would not admit more of its pods"
                                     : "no ResourceQuota cuts it"});
}

}  // namespace

void WriteBufferStatuses(const ClusterState& state, const BatchOptions& options, const Plan* plan,
                         StatusUpdates& updates) {
  for (const kube::CapacityBuffer& stored : state.objects.buffers) {
    const kube::CapacityBuffer latest = updates.Latest(stored);
    if (plan == nullptr) continue;
    const std::string name = kube::QualifiedName(stored.meta);
    const auto outcome = absl::c_partition_point(
        plan->buffers, [&](const BufferOutcome& each) { return each.buffer < name; });
    if (outcome == plan->buffers.end() || outcome->buffer != name) continue;
    kube::CapacityBuffer wanted = latest;
    SetStatus(*outcome, state, options.buffers, wanted);
    updates.Write(latest, wanted);
  }
}

}  // namespace plimsoll::autoscaler

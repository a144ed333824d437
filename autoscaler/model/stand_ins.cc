#include "autoscaler/model/stand_ins.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/model/buffer_sizes.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/conditions.h"
#include "kube/well_known.h"
#include "kube/workload_pods.h"

namespace plimsoll::autoscaler {
namespace {

using Kind = StandIns::Kind;

StandIns StandInsOf(const kube::ProvisioningRequest& request, const ClusterState& state,
                    const PlanOptions& options, const InFlight& in_flight) {
  StandIns made = {request.class_name == kube::kCheckCapacityClass ? Kind::kCheck : Kind::kAtomic,
                   &request.meta};
  if (in_flight.begun_requests.contains(kube::QualifiedName(request.meta)))
    made.kind = Kind::kBegun;
  if (kube::FindTrueCondition(request.conditions, "Provisioned") != nullptr)
    made.kind = Kind::kBooking;
  if (request.pod_sets.empty()) made.problem = "it has no valid podSets";
  for (const auto& [name, count] : request.pod_sets) {
    const kube::PodTemplate* model =
        FindPodTemplate(state.objects, request.meta.namespace_name, name);
    if (model == nullptr)
      return {made.kind, made.meta, {}, "PodTemplate " + Printable(name) + " does not exist"};
    made.sets.push_back({MakeStandIn(model->pod, "ProvisioningRequest", request.meta, options),
                         std::clamp(count, 0, kMostStandIns + 1)});
  }
  return made;
}

// A pod that has come needs no stand-in. It takes the place of one that asks for the same.
void SubtractConsumers(const std::vector<kube::Pod>& pods, std::vector<StandIns>& all) {
  std::map<std::pair<std::string_view, std::string_view>, StandIns*> booked;
  for (StandIns& each : all) {
    if (each.kind == Kind::kBooking) booked[{each.meta->namespace_name, each.meta->name}] = &each;
  }
  for (size_t i = 0; i < pods.size() && !booked.empty(); ++i) {
    const kube::Pod& pod = pods[i];
    const std::string* name = ConsumedRequest(pod);
    StandIns* booking =
        name == nullptr ? nullptr : FindOr(booked, {pod.meta.namespace_name, *name});
    if (booking == nullptr || booking->sets.empty() ||
        (pod.node_name.empty() && !kube::IsPending(pod)))
      continue;
    const auto fit = [&](const StandIns::Set& set) {
      return std::pair(set.count > 0, set.pod.spec.containers == pod.spec.containers);
    };
    StandIns::Set& set = *absl::c_max_element(
        booking->sets, [&](const auto& a, const auto& b) { return fit(a) < fit(b); });
    set.count = std::max(set.count - 1, 0);
  }
}

}  // namespace

int32_t StandIns::count() const {
  int32_t sum = 0;
  for (const Set& set : sets) sum += set.count;
  return sum;
}

std::vector<PodId> StandIns::Ids() const {
  std::vector<PodId> ids(count());
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

kube::Pod MakeStandIn(kube::Pod model, const char* kind, const kube::ObjectMeta& owner,
                      const PlanOptions& options) {
  kube::Pod pod = {.meta = {.namespace_name = owner.namespace_name,
                            .labels = std::move(model.meta.labels),
                            .controller = {{kind, absl::StrCat(kind, "/", owner.name)}}},
                   .spec = std::move(model.spec)};
  pod.spec.priority = std::max(pod.spec.priority, options.expendable_priority_cutoff);
  pod.spec.resource_claims = kube::AsWritten(std::move(pod.spec.resource_claims));
  pod.spec.pod_group.clear();
  // Each new pod would get a volume of its own in place of these.
  std::erase_if(pod.spec.volumes, [&](const kube::Volume& volume) {
    return volume.kind == kube::Volume::Kind::kEphemeral ||
           volume.source == absl::StrCat(volume.name, "-", model.meta.name);
  });
  return pod;
}

const kube::PodTemplate* FindPodTemplate(const kube::Objects& objects, const std::string& scope,
                                         const std::string& name) {
  const auto found = absl::c_find_if(objects.pod_templates, [&](const kube::PodTemplate& each) {
    return each.meta.name == name && each.meta.namespace_name == scope;
  });
  return found == objects.pod_templates.end() ? nullptr : &*found;
}

bool IsServed(const kube::ProvisioningRequest& request, const BatchOptions& options) {
  if (!options.provisioning_requests || request.meta.deleted) return false;
  for (const char* ending : {"Failed", "BookingExpired", "CapacityRevoked"}) {
    if (kube::FindTrueCondition(request.conditions, ending) != nullptr) return false;
  }
  return request.class_name == kube::kAtomicScaleUpClass ||
         (request.class_name == kube::kCheckCapacityClass &&
          FindOr(request.parameters, "processorInstance") == options.processor_instance);
}

const std::string* ConsumedRequest(const kube::Pod& pod) {
  if (pod.meta.annotations.empty()) return nullptr;
  for (const char* key : kube::kConsumeAnnotations) {
    if (const std::string* name = FindOrNull(pod.meta.annotations, key)) return name;
  }
  return nullptr;
}

std::vector<StandIns> StandInsOf(const ClusterState& state, const PlanOptions& options,
                                 const InFlight& in_flight) {
  std::vector<StandIns> all = StandInsOfBuffers(state.objects, options);
  for (const kube::ProvisioningRequest& request : state.objects.provisioning_requests) {
    if (!IsServed(request, options.batch) ||
        in_flight.failed_requests.contains(kube::QualifiedName(request.meta)))
      continue;
    const kube::Condition* provisioned = kube::FindTrueCondition(request.conditions, "Provisioned");
    if (provisioned != nullptr &&
        state.now - provisioned->last_transition.value_or(state.now) >= kBookingTime)
      continue;
    all.push_back(StandInsOf(request, state, options, in_flight));
  }
  SubtractConsumers(state.objects.pods, all);

  const auto key = [](const StandIns& each) {
    return std::tuple(each.kind == Kind::kCheck ? Kind::kAtomic : each.kind, each.meta->created,
                      kube::QualifiedName(*each.meta));
  };
  absl::c_sort(all, [&](const StandIns& a, const StandIns& b) { return key(a) < key(b); });
  int32_t total = 0;
  for (StandIns& each : all) {
    if (each.count() > kMostStandIns - total) {
      each.sets.clear();
      each.problem = absl::StrCat("it brings the pods of buffers and requests past the limit of ",
                                  kMostStandIns);
    }
    each.first = static_cast<PodId>(state.objects.pods.size()) + total;
    total += each.count();
  }
  return all;
}

}  // namespace plimsoll::autoscaler

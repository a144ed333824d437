#include "autoscaler/model/buffer_sizes.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/requests.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using OwnerKey = std::tuple<std::string_view, std::string_view, std::string_view>;
using Amounts = std::map<std::string, int64_t, std::less<>>;

OwnerKey KeyOf(const std::string& scope, const kube::OwnerReference& owner) {
  return {scope, owner.kind, owner.name};
}

bool IsNewer(const kube::ObjectMeta& a, const kube::ObjectMeta& b) {
  return std::tie(a.created, a.name) > std::tie(b.created, b.name);
}

// What a scalableRef names. A live cluster shows a Deployment only through its ReplicaSets.
struct Scalable {
  int64_t Replicas() const {
    if (own != nullptr) return own->replicas;
    return newest_child != nullptr ? replicas_of_children : pods;
  }

  const kube::Pod* Model() const {
    const kube::Workload* workload = own != nullptr ? own : newest_child;
    return newest_pod != nullptr || workload == nullptr ? newest_pod : &workload->pod_template;
  }

  const kube::Workload* own = nullptr;
  const kube::Workload* newest_child = nullptr;
  const kube::Pod* newest_pod = nullptr;
  int64_t replicas_of_children = 0;
  int64_t pods = 0;
};

Amounts ChargeOf(const kube::Pod& pod) {
  Amounts charge = {{kube::kPods, 1}};
  for (const auto& [name, amount] : PodRequests(pod.spec))
    charge[name] = SchedulerAmount(name, amount);
  return charge;
}

// A claim counts as the extended resource that its class backs.
Amounts ChargeWithDevices(const kube::Pod& pod, const kube::Objects& objects) {
  Amounts charge = ChargeOf(pod);
  for (const kube::PodResourceClaim& claim : pod.spec.resource_claims) {
    const auto found = absl::c_find_if(objects.resource_claim_templates, [&](const auto& each) {
      return each.meta.name == claim.template_name &&
             each.meta.namespace_name == pod.meta.namespace_name;
    });
    if (found == objects.resource_claim_templates.end()) continue;
    for (const kube::DeviceRequest& request : found->spec.requests) {
      for (const kube::DeviceClass& backing : objects.device_classes) {
        if (!request.choices.empty() && backing.meta.name == request.choices[0].device_class &&
            !backing.extended_resource.empty())
          charge[backing.extended_resource] +=
              std::min<int64_t>(request.choices[0].count, INT32_MAX);
      }
    }
  }
  return charge;
}

void Add(const Amounts& charge, int64_t pods, Amounts& used) {
  for (const auto& [name, amount] : charge)
    used[name] = std::min(
        used[name] + std::min(amount, kBoundless / std::max<int64_t>(pods, 1)) * pods, kBoundless);
}

class BufferSizer {
 public:
  BufferSizer(const kube::Objects& objects, const PlanOptions& options)
      : objects_(objects), options_(options) {
    for (const kube::CapacityBuffer& buffer : objects.buffers) {
      if (buffer.scalable) scalables_[KeyOf(buffer.meta.namespace_name, *buffer.scalable)];
      for (const kube::ResourceQuota& quota : objects.resource_quotas) {
        if (quota.meta.namespace_name == buffer.meta.namespace_name)
          used_[quota.meta.namespace_name];
      }
    }
    if (!scalables_.empty()) FindScalables();
    for (size_t i = 0; i < objects.pods.size() && !used_.empty(); ++i) {
      Amounts* used = FindOrNull(used_, objects.pods[i].meta.namespace_name);
      if (used != nullptr && objects.pods[i].phase != kube::Pod::Phase::kFinished)
        Add(ChargeWithDevices(objects.pods[i], objects), 1, *used);
    }
  }

  StandIns Size(const kube::CapacityBuffer& buffer) {
    const auto invalid = [&](std::string why) {
      return StandIns{StandIns::Kind::kBuffer, &buffer.meta, {}, std::move(why)};
    };
    const bool has_count = buffer.replicas || (buffer.scalable && buffer.percentage);
    int64_t count = buffer.replicas.value_or(0);
    const kube::Pod* model = nullptr;
    if (buffer.scalable) {
      const Scalable& scalable = scalables_.at(KeyOf(buffer.meta.namespace_name, *buffer.scalable));
      model = scalable.Model();
      if (model == nullptr)
        return invalid(Printable(absl::StrCat(buffer.scalable->kind, " ", buffer.scalable->name)) +
                       " does not exist, or shows no pod");
      if (buffer.percentage)
        count = std::max(count, (*buffer.percentage * scalable.Replicas() + 99) / 100);
    } else if (const kube::PodTemplate* found =
                   FindPodTemplate(objects_, buffer.meta.namespace_name, buffer.pod_template)) {
      model = &found->pod;
    } else {
      return invalid("PodTemplate " + Printable(buffer.pod_template) + " does not exist");
    }

    const Amounts charge = ChargeWithDevices(*model, objects_);
    std::optional<int64_t> most;
    for (const auto& [name, limit] : buffer.limits) {
      const int64_t each = name == kube::kPods ? 0 : FindOr(charge, name);
      if (each > 0) most = std::min(most.value_or(kBoundless), SchedulerAmount(name, limit) / each);
    }
    if (!most && !buffer.limits.empty())
      return invalid("its limits name nothing that its pods request");
    if (!has_count && !most)
      return invalid(buffer.scalable ? "it needs replicas, percentage or limits"
                                     : "it needs replicas or limits");

    const int64_t wanted = std::clamp<int64_t>(
        std::min(has_count ? count : kBoundless, most.value_or(kBoundless)), 0, kMostStandIns + 1);
    const auto allowed =
        static_cast<int32_t>(AdmitToResourceQuotas(buffer.meta.namespace_name, charge, wanted));
    return {StandIns::Kind::kBuffer,
            &buffer.meta,
            {{MakeStandIn(*model, "CapacityBuffer", buffer.meta, options_), allowed}},
            "",
            allowed < wanted};
  }

 private:
  void FindScalables() {
    std::map<OwnerKey, Scalable*> by_child;
    for (auto& [key, scalable] : scalables_) by_child[key] = &scalable;
    for (const kube::Workload& workload : objects_.workloads) {
      const kube::ObjectMeta& meta = workload.meta;
      const OwnerKey key = {meta.namespace_name, workload.kind, meta.name};
      if (Scalable* named = FindOrNull(scalables_, key)) named->own = &workload;
      Scalable* above = meta.controller
                            ? FindOrNull(scalables_, KeyOf(meta.namespace_name, *meta.controller))
                            : nullptr;
      if (above == nullptr) continue;
      by_child.emplace(key, above);
      above->replicas_of_children += workload.replicas;
      if (above->newest_child == nullptr || IsNewer(meta, above->newest_child->meta))
        above->newest_child = &workload;
    }
    for (const kube::Pod& pod : objects_.pods) {
      if (!pod.meta.controller || pod.meta.deleted || pod.phase == kube::Pod::Phase::kFinished)
        continue;
      Scalable* owner = FindOr(by_child, KeyOf(pod.meta.namespace_name, *pod.meta.controller));
      if (owner == nullptr) continue;
      ++owner->pods;
      if (owner->newest_pod == nullptr || IsNewer(pod.meta, owner->newest_pod->meta))
        owner->newest_pod = &pod;
    }
  }

  // Room for pods that the namespace could not create would be of no use.
  int64_t AdmitToResourceQuotas(const std::string& scope, const Amounts& charge, int64_t pods) {
    Amounts* used = FindOrNull(used_, scope);
    if (used == nullptr) return pods;
    for (const kube::ResourceQuota& quota : objects_.resource_quotas) {
      if (quota.scoped || quota.meta.namespace_name != scope) continue;
      for (const auto& [limit, most] : quota.hard) {
        const std::string_view name = RequestLimitedBy(limit);
        if (const int64_t each = FindOr(charge, name); each > 0)
          pods = std::clamp<int64_t>((SchedulerAmount(name, most) - FindOr(*used, name)) / each, 0,
                                     pods);
      }
    }
    Add(charge, pods, *used);
    return pods;
  }

  const kube::Objects& objects_;
  const PlanOptions& options_;
  std::map<OwnerKey, Scalable> scalables_;
  std::map<std::string, Amounts> used_;  // By namespace that has both a buffer and a ResourceQuota.
};

}  // namespace

std::vector<StandIns> StandInsOfBuffers(const kube::Objects& objects, const PlanOptions& options) {
  std::vector<const kube::CapacityBuffer*> buffers;
  for (const kube::CapacityBuffer& buffer : objects.buffers) {
    if (!buffer.meta.deleted && buffer.strategy == kube::kActiveCapacity)
      buffers.push_back(&buffer);
  }
  absl::c_sort(buffers, [](const auto* a, const auto* b) { return IsNewer(b->meta, a->meta); });
  BufferSizer sizer(objects, options);
  std::vector<StandIns> all;
  all.reserve(buffers.size());
  for (const kube::CapacityBuffer* buffer : buffers) all.push_back(sizer.Size(*buffer));
  return all;
}

}  // namespace plimsoll::autoscaler

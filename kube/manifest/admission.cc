#include "kube/manifest/admission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kube/manifest/input_limits.h"
#include "kube/pod_bytes.h"

namespace plimsoll::kube {
namespace {

void ApplyRuntimeClass(const RuntimeClass& runtime, PodSpec& spec) {
  if (spec.overhead.empty()) spec.overhead = runtime.overhead;
  spec.node_selector.insert(runtime.node_selector.begin(), runtime.node_selector.end());
  const ptrdiff_t own = std::ssize(spec.tolerations);
  for (const Toleration& toleration : runtime.tolerations) {
    if (std::count(spec.tolerations.begin(), spec.tolerations.begin() + own, toleration) == 0) {
      spec.tolerations.push_back(toleration);
    }
  }
}

void ApplyDefaultRequests(const ResourceList& defaults, PodSpec& spec) {
  for (std::vector<Container>* containers : {&spec.containers, &spec.init_containers}) {
    for (Container& container : *containers) {
      container.requests.insert(defaults.begin(), defaults.end());
    }
  }
}

}  // namespace

Admission::Admission()
    : priorities_{{"", 0},
                  {"system-cluster-critical", 2'000'000'000},
                  {"system-node-critical", 2'000'001'000}} {}

void Admission::CompleteName(std::string& name) {
  if (!name.ends_with(kNameToCome)) return;
  name.pop_back();
  const int number = ++generated_names_[name];
  absl::StrAppend(&name, absl::Dec(number, absl::kZeroPad5));
}

void Admission::Add(const std::vector<PriorityClass>& priority_classes,
                    const std::vector<RuntimeClass>& runtime_classes,
                    const std::vector<LimitRange>& limit_ranges) {
  for (const PriorityClass& priority : priority_classes) {
    int32_t& value = priorities_[priority.meta.name];
    const bool was_default = default_classes_.erase({value, priority.meta.name}) > 0;
    value = priority.value;
    never_preempting_.erase(priority.meta.name);
    if (!priority.may_preempt) never_preempting_.insert(priority.meta.name);
    if (priority.global_default) default_classes_.emplace(value, priority.meta.name);
    if (!was_default && !priority.global_default) continue;
    // Of several defaults, the API server takes the lowest.
    priorities_[""] = default_classes_.empty() ? 0 : default_classes_.begin()->first;
  }
  for (const RuntimeClass& runtime : runtime_classes) {
    runtime_classes_[runtime.meta.name] = &runtime;
  }
  for (const LimitRange& range : limit_ranges) AddLimitRange(range);
}

void Admission::AddLimitRange(const LimitRange& range) {
  Ranges& ranges = limit_ranges_[range.meta.namespace_name];
  const auto merge = [&](const ResourceList& defaults) {
    ranges.merged.default_requests.insert(defaults.begin(), defaults.end());
  };
  ranges.merged.location = range.location;
  if (ranges.by_name.insert_or_assign(range.meta.name, &range).second) {
    return merge(range.default_requests);
  }
  ranges.merged.default_requests.clear();
  for (const auto& [name, each] : ranges.by_name) merge(each->default_requests);
}

void Admission::LearnFrom(const Pod& pod, const AdmissionRequest& request) {
  if (!request.has_priority) return;
  if (priorities_.try_emplace(request.priority_class, pod.spec.priority).second &&
      !pod.spec.may_preempt)
    never_preempting_.insert(request.priority_class);
}

void Admission::Admit(const AdmissionRequest& request, Pod& pod) {
  if (!request.has_priority) {
    if (const auto found = priorities_.find(request.priority_class); found != priorities_.end()) {
      pod.spec.priority = found->second;
      const bool by_default = found->first.empty() && !default_classes_.empty();
      if (never_preempting_.contains(by_default ? default_classes_.begin()->second : found->first))
        pod.spec.may_preempt = false;
    } else {
      unknown_.insert(request.priority_class);
    }
  }
  if (request.stored || !status_.ok()) return;
  if (const auto found = runtime_classes_.find(request.runtime_class);
      found != runtime_classes_.end()) {
    const RuntimeClass& runtime = *found->second;
    const size_t bytes =
        BytesOf(runtime.overhead) + BytesOf(runtime.node_selector) + BytesOf(runtime.tolerations);
    if (Afford(bytes, runtime.location)) ApplyRuntimeClass(runtime, pod.spec);
  }
  if (const auto found = limit_ranges_.find(pod.meta.namespace_name);
      found != limit_ranges_.end()) {
    const LimitRange& range = found->second.merged;
    const size_t containers = pod.spec.containers.size() + pod.spec.init_containers.size();
    if (containers > 0 && Afford(containers * BytesOf(range.default_requests), range.location)) {
      ApplyDefaultRequests(range.default_requests, pod.spec);
    }
  }
}

bool Admission::Afford(size_t bytes, const std::string& location) {
  added_bytes_ += bytes;
  if (added_bytes_ <= kMaxAdmittedBytes) return true;
  status_.Update(absl::InvalidArgumentError(
      location + ": brings what admission adds to pods past " + LimitOfBytes(kMaxAdmittedBytes)));
  return false;
}

}  // namespace plimsoll::kube

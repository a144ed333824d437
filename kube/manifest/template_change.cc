#include "kube/manifest/template_change.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "kube/workload_pods.h"

namespace plimsoll::kube {
namespace {

using Names = std::vector<std::string>;

// matchLabelKeys puts a revision's hash into the selectors of its pods and its ReplicaSet.
void DropRevision(std::optional<Selector>& selector) {
  if (!selector) return;
  std::erase_if(selector->requirements, [](const Requirement& requirement) {
    return requirement.key == "pod-template-hash" || requirement.key == "controller-revision-hash";
  });
}

PodSpec WithoutRevision(PodSpec spec) {
  for (PodAffinityTerm& term : spec.affinity) DropRevision(term.selector);
  for (PodAffinityTerm& term : spec.anti_affinity) DropRevision(term.selector);
  for (PreferredPodTerm& preferred : spec.preferred_pods) DropRevision(preferred.term.selector);
  for (SpreadConstraint& constraint : spec.spread) DropRevision(constraint.selector);
  return spec;
}

template <typename List>
bool HasAll(const List& whole, const List& part) {
  return whole == part ||
         absl::c_all_of(part, [&](const auto& item) { return absl::c_linear_search(whole, item); });
}

// For each of a template's containers, its place among the pod's, if it has one. They go by name,
// or if no name is shared, in order.
std::vector<std::optional<size_t>> Pair(const Names& written, const Names& running) {
  std::vector<std::optional<size_t>> places(written.size());
  if (written != running) {
    absl::flat_hash_map<std::string_view, size_t> by_name;
    for (size_t i = 0; i < running.size(); ++i) {
      if (!running[i].empty()) by_name.emplace(running[i], i);
    }
    for (size_t i = 0; i < written.size(); ++i) {
      if (const auto found = by_name.find(written[i]); found != by_name.end())
        places[i] = found->second;
    }
    if (absl::c_any_of(places, [](const auto& place) { return place.has_value(); })) return places;
  }
  for (size_t i = 0; i < std::min(written.size(), running.size()); ++i) places[i] = i;
  return places;
}

// One of a pod's two lists of containers.
struct ContainerList {
  std::vector<Container> PodSpec::*containers;
  Names AdmissionRequest::*names;
};

constexpr ContainerList kContainerLists[] = {
    {&PodSpec::containers, &AdmissionRequest::container_names},
    {&PodSpec::init_containers, &AdmissionRequest::init_container_names}};

bool HasRequests(const Container& has, const Container& wants, bool may_be_raised) {
  return absl::c_all_of(wants.requests, [&](const auto& wanted) {
    const auto found = has.requests.find(wanted.first);
    if (found == has.requests.end()) return wanted.second.IsZero();
    return may_be_raised ? found->second >= wanted.second : found->second == wanted.second;
  });
}

bool HasContainersOf(PodView running, PodView written, ContainerList list, bool may_be_raised) {
  const std::vector<Container>& wanted = written.pod->spec.*list.containers;
  const auto places = Pair(written.request->*list.names, running.request->*list.names);
  for (size_t i = 0; i < places.size(); ++i) {
    if (!places[i]) return false;
    const Container& found = (running.pod->spec.*list.containers)[*places[i]];
    if (found.sidecar != wanted[i].sidecar || !HasRequests(found, wanted[i], may_be_raised))
      return false;
  }
  return true;
}

bool HasClassesOf(PodView running, PodView written) {
  const AdmissionRequest& has = *running.request;
  const AdmissionRequest& wants = *written.request;
  if (wants.runtime_class != has.runtime_class && !wants.runtime_class.empty()) return false;
  if (wants.has_priority && has.has_priority)
    return written.pod->spec.priority == running.pod->spec.priority;
  // A typed pod may give its class's value and not its name.
  if (!has.stored && has.has_priority && has.priority_class.empty()) return true;
  return wants.priority_class.empty() || wants.priority_class == has.priority_class;
}

bool HasPlacementOf(const PodSpec& has, const PodSpec& wants) {
  return HasAll(has.node_selector, wants.node_selector) &&
         HasAll(has.tolerations, wants.tolerations) && HasAll(has.affinity, wants.affinity) &&
         HasAll(has.anti_affinity, wants.anti_affinity) && HasAll(has.spread, wants.spread);
}

bool HasTerms(const PodSpec& spec) {
  return !spec.affinity.empty() || !spec.anti_affinity.empty() || !spec.spread.empty();
}

void AddContainers(PodView running, const PodView* made_from, const AdmissionRequest& request,
                   ContainerList list, PodSpec& spec) {
  const std::vector<Container>& found = running.pod->spec.*list.containers;
  const Names& names = running.request->*list.names;
  std::vector<const Container*> as_written(found.size());
  if (made_from != nullptr) {
    const auto places = Pair(made_from->request->*list.names, names);
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i]) as_written[*places[i]] = &(made_from->pod->spec.*list.containers)[i];
    }
  }
  std::vector<Container>& containers = spec.*list.containers;
  std::vector<bool> wanted(found.size());
  const auto places = Pair(request.*list.names, names);
  for (size_t i = 0; i < places.size(); ++i) {
    if (!places[i]) continue;
    wanted[*places[i]] = true;
    const Container* old = as_written[*places[i]];
    for (const auto& entry : found[*places[i]].requests) {
      if (old == nullptr || !old->requests.contains(entry.first))
        containers[i].requests.insert(entry);
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    if (wanted[i] || as_written[i] != nullptr) continue;
    containers.push_back({.requests = found[i].requests, .sidecar = found[i].sidecar});
  }
}

}  // namespace

bool AreTemplatesAlike(PodView a, PodView b) {
  return a.request->priority_class == b.request->priority_class &&
         a.request->runtime_class == b.request->runtime_class &&
         WithoutRevision(a.pod->spec) == WithoutRevision(b.pod->spec);
}

bool MayComeFrom(PodView running, PodView pod_template, bool may_be_raised) {
  const PodSpec& has = running.pod->spec;
  const PodSpec& wants = pod_template.pod->spec;
  for (const ContainerList list : kContainerLists) {
    if (!HasContainersOf(running, pod_template, list, may_be_raised)) return false;
  }
  // The DaemonSet controller puts the name of the pod's node in place of its node affinity.
  const bool pinned = pod_template.pod->meta.controller->kind == "DaemonSet";
  if (!pinned && wants.node_affinity && wants.node_affinity != has.node_affinity) return false;
  if (wants.pod_resources &&
      !(has.pod_resources && HasRequests(*has.pod_resources, *wants.pod_resources, may_be_raised)))
    return false;
  if (!HasClassesOf(running, pod_template) || !HasAll(has.host_ports, wants.host_ports) ||
      !HasAll(has.volumes, wants.volumes) ||
      !HasAll(AsWritten(has.resource_claims), wants.resource_claims))
    return false;
  // A DaemonSet's template has its controller's tolerations, which a typed pod leaves out.
  if (pinned) return HasAll(has.node_selector, wants.node_selector);
  return HasPlacementOf(has, wants) ||
         (HasTerms(wants) && HasPlacementOf(WithoutRevision(has), WithoutRevision(wants)));
}

void AddWhatAdmissionAdded(PodView running, const PodView* made_from,
                           const AdmissionRequest& request, PodSpec& pod_template) {
  for (const ContainerList list : kContainerLists)
    AddContainers(running, made_from, request, list, pod_template);
  // A RuntimeClass adds the rest, so it holds only for the same one.
  if (request.runtime_class != running.request->runtime_class) return;
  const PodSpec& has = running.pod->spec;
  if (pod_template.overhead.empty()) pod_template.overhead = has.overhead;
  if (made_from == nullptr) return;
  const PodSpec& old = made_from->pod->spec;
  for (const auto& label : has.node_selector) {
    if (!old.node_selector.contains(label.first)) pod_template.node_selector.insert(label);
  }
  for (const Toleration& toleration : has.tolerations) {
    // The defaults only say how long a pod stays on a node that has failed.
    if (toleration.effect == Taint::Effect::kNoExecute &&
        toleration.key.starts_with("node.kubernetes.io/"))
      continue;
    if (!absl::c_linear_search(old.tolerations, toleration) &&
        !absl::c_linear_search(pod_template.tolerations, toleration))
      pod_template.tolerations.push_back(toleration);
  }
}

}  // namespace plimsoll::kube

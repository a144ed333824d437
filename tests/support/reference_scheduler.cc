#include "tests/support/reference_scheduler.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "absl/algorithm/container.h"
#include "tests/support/reference_volumes.h"

namespace plimsoll::testing {
namespace {

using Host = ReferenceScheduler::Host;
using Hosts = std::vector<Host>;
using kube::Node;
using kube::Pod;

std::optional<std::string> Label(const Node& node, const std::string& key) {
  const auto label = node.meta.labels.find(key);
  if (label == node.meta.labels.end()) return std::nullopt;
  return label->second;
}

bool Tolerates(const Pod& pod, const kube::Taint& taint) {
  using Operator = kube::Toleration::Operator;
  return absl::c_any_of(pod.spec.tolerations, [&](const kube::Toleration& t) {
    return (t.key.empty() || t.key == taint.key) && (!t.effect || *t.effect == taint.effect) &&
           (t.op == Operator::kExists || (t.op == Operator::kEqual && t.value == taint.value));
  });
}

bool ToleratesAll(const Pod& pod, const Node& node) {
  return absl::c_all_of(node.taints, [&](const kube::Taint& taint) {
    return taint.effect == kube::Taint::Effect::kPreferNoSchedule || Tolerates(pod, taint);
  });
}

bool Selects(const Pod& pod, const Node& node) {
  for (const auto& [key, value] : pod.spec.node_selector) {
    if (Label(node, key) != value) return false;
  }
  return !pod.spec.node_affinity || MatchesAnyTerm(*pod.spec.node_affinity, node);
}

bool PortsAreFree(const Pod& pod, const Host& host) {
  for (const Pod* other : host.pods) {
    for (const kube::HostPort& held : other->spec.host_ports) {
      for (const kube::HostPort& wanted : pod.spec.host_ports) {
        const bool overlap = held.ip == wanted.ip || held.ip == "0.0.0.0" || wanted.ip == "0.0.0.0";
        if (overlap && held.port == wanted.port && held.protocol == wanted.protocol) return false;
      }
    }
  }
  return true;
}

kube::Quantity Get(const kube::ResourceList& list, const std::string& name) {
  return list.contains(name) ? list.at(name) : kube::Quantity();
}

int64_t Rounded(const kube::Quantity& quantity, const std::string& name) {
  return name == "cpu" ? quantity.MilliValue() : quantity.Value();
}

bool MayBePodLevel(const std::string& name) {
  return name == "cpu" || name == "memory" || name.starts_with("hugepages-");
}

int64_t Request(const Pod& pod, const std::string& name) {
  const auto amount = [&](const kube::Container& container) {
    return Get(container.held ? *container.held : container.requests, name);
  };
  kube::Quantity running;
  kube::Quantity peak;
  for (const kube::Container& init : pod.spec.init_containers) {
    kube::Quantity moment = running;
    moment += amount(init);
    if (init.sidecar) running = moment;
    peak = std::max(peak, moment);
  }
  for (const kube::Container& container : pod.spec.containers) running += amount(container);
  kube::Quantity total = std::max(running, peak);
  const std::optional<kube::Container>& whole = pod.spec.pod_resources;
  if (whole && whole->requests.contains(name) && MayBePodLevel(name)) total = amount(*whole);
  return Rounded(total += Get(pod.spec.overhead, name), name);
}

bool ResourcesFit(const Pod& pod, const Host& host) {
  if (std::ssize(host.pods) + 1 > Get(host.node.allocatable, "pods").Value()) return false;
  kube::ResourceList named = pod.spec.overhead;
  const auto note = [&](const kube::Container& c) {
    named.insert(c.requests.begin(), c.requests.end());
  };
  absl::c_for_each(pod.spec.containers, note);
  absl::c_for_each(pod.spec.init_containers, note);
  if (pod.spec.pod_resources) note(*pod.spec.pod_resources);
  for (const auto& [name, unused] : named) {
    const bool counts = MayBePodLevel(name) || name == "ephemeral-storage" ||
                        name.starts_with("attachable-volumes-") ||
                        name.find('/') != std::string::npos;
    const int64_t wanted = Request(pod, name);
    if (!counts || wanted == 0) continue;
    int64_t free = Rounded(Get(host.node.allocatable, name), name);
    for (const Pod* other : host.pods) free -= Request(*other, name);
    if (wanted > free) return false;
  }
  return true;
}

// Absent unless each claim is from a template that asks for so many devices, of any sort.
std::optional<int64_t> DevicesWanted(const kube::Objects& objects, const Pod& pod) {
  int64_t wanted = 0;
  for (const kube::PodResourceClaim& claim : pod.spec.resource_claims) {
    const auto found = absl::c_find_if(objects.resource_claim_templates, [&](const auto& each) {
      return each.meta.name == claim.template_name;
    });
    if (found == objects.resource_claim_templates.end()) return INT32_MAX;  // No node will do.
    for (const kube::DeviceRequest& request : found->spec.requests) {
      if (!request.choices[0].selectors.empty()) return std::nullopt;
      wanted += request.choices[0].count;
    }
  }
  return wanted;
}

bool DevicesFit(const kube::Objects& objects, const Pod& pod, const Host& host) {
  int64_t free = 0;
  for (const kube::ResourceSlice& slice : host.node.resource_slices)
    free += std::ssize(slice.devices);
  for (const kube::ResourceSlice& slice : objects.resource_slices) {
    if (slice.nodes.name == host.node.meta.name) free += std::ssize(slice.devices);
  }
  for (const Pod* other : host.pods) free -= DevicesWanted(objects, *other).value_or(0);
  return DevicesWanted(objects, pod).value_or(0) <= std::max<int64_t>(free, 0);
}

bool CountsForSpread(const Pod& pod, const kube::SpreadConstraint& rule, const Node& node) {
  for (const kube::SpreadConstraint& any : pod.spec.spread) {
    if (any.required && !Label(node, any.topology_key)) return false;
  }
  return (!rule.honor_node_affinity || Selects(pod, node)) &&
         (!rule.honor_taints || ToleratesAll(pod, node));
}

bool SpreadAllows(const Pod& pod, const kube::SpreadConstraint& rule, const Node& node,
                  const Hosts& hosts) {
  if (!rule.required) return true;
  const std::optional<std::string> domain = Label(node, rule.topology_key);
  if (!domain) return false;
  const bool counts_pods = rule.selector && !rule.selector->requirements.empty();
  std::map<std::string, int> counts;
  for (const Host& host : hosts) {
    if (!CountsForSpread(pod, rule, host.node)) continue;
    int& count = counts[host.node.meta.labels.at(rule.topology_key)];
    for (const Pod* other : host.pods) {
      if (counts_pods && other->meta.namespace_name == pod.meta.namespace_name &&
          !other->meta.deleted && kube::Matches(*rule.selector, other->meta.labels)) {
        ++count;
      }
    }
  }
  int least = counts.empty() || std::ssize(counts) < rule.min_domains ? 0 : counts.begin()->second;
  for (const auto& [unused, count] : counts) least = std::min(least, count);
  const int self = rule.selector && kube::Matches(*rule.selector, pod.meta.labels) ? 1 : 0;
  return counts[*domain] + self - least <= rule.max_skew;
}

// InterPodAffinity, for one incoming pod.
class Affinity {
 public:
  Affinity(const kube::Objects& objects, const Hosts& hosts, const Pod& pod)
      : objects_(objects), hosts_(hosts), pod_(pod) {}

  bool Allows(const Node& node) const { return HasCompany(node) && !IsRepelled(node); }

 private:
  kube::Labels NamespaceLabels(const std::string& name) const {
    kube::Labels labels = {{"kubernetes.io/metadata.name", name}};
    for (const kube::Namespace& space : objects_.namespaces) {
      if (space.meta.name == name)
        labels.insert(space.meta.labels.begin(), space.meta.labels.end());
    }
    return labels;
  }

  bool TermMatches(const Pod& owner, const kube::PodAffinityTerm& term, const Pod& other) const {
    if (!term.selector || !kube::Matches(*term.selector, other.meta.labels)) return false;
    const std::string& space = other.meta.namespace_name;
    if (absl::c_linear_search(term.namespaces, space)) return true;
    if (!term.namespace_selector) {
      return term.namespaces.empty() && space == owner.meta.namespace_name;
    }
    // kube-scheduler also tries the incoming pod's namespace selector on no labels at all.
    return kube::Matches(*term.namespace_selector, NamespaceLabels(space)) ||
           (&owner == &pod_ && kube::Matches(*term.namespace_selector, {}));
  }

  bool MatchesAllTerms(const Pod& other) const {
    return absl::c_all_of(pod_.spec.affinity, [&](const kube::PodAffinityTerm& term) {
      return TermMatches(pod_, term, other);
    });
  }

  bool HasCompany(const Node& node) const {
    bool in_every_domain = true;
    bool anywhere = false;
    for (const kube::PodAffinityTerm& term : pod_.spec.affinity) {
      if (!Label(node, term.topology_key)) return false;
      bool here = false;
      for (const Host& host : hosts_) {
        for (const Pod* other : host.pods) {
          if (!Label(host.node, term.topology_key) || !MatchesAllTerms(*other)) continue;
          anywhere = true;
          here = here || Label(host.node, term.topology_key) == Label(node, term.topology_key);
        }
      }
      in_every_domain = in_every_domain && here;
    }
    return in_every_domain || (!anywhere && MatchesAllTerms(pod_));
  }

  bool IsRepelled(const Node& node) const {
    for (const Host& host : hosts_) {
      const auto repels = [&](const Pod& owner, const Pod& other) {
        return absl::c_any_of(owner.spec.anti_affinity, [&](const kube::PodAffinityTerm& term) {
          const std::optional<std::string> domain = Label(node, term.topology_key);
          return domain && domain == Label(host.node, term.topology_key) &&
                 TermMatches(owner, term, other);
        });
      };
      for (const Pod* other : host.pods) {
        if (repels(pod_, *other) || repels(*other, pod_)) return true;
      }
    }
    return false;
  }

  const kube::Objects& objects_;
  const Hosts& hosts_;
  const Pod& pod_;
};

// A scheduler that asks for features has nodes that declare some.
bool DeclaresFeatures(const kube::Objects& objects, const Pod& pod, const Node& node) {
  const auto declares_none = [](const Node& any) { return any.declared_features.empty(); };
  return absl::c_all_of(objects.nodes, declares_none) ||
         absl::c_all_of(pod.spec.required_features, [&](const std::string& feature) {
           return absl::c_linear_search(node.declared_features, feature);
         });
}

size_t PositionOf(const Hosts& hosts, const std::string& node) {
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (hosts[i].node.meta.name == node) return i;
  }
  throw std::invalid_argument("there is no node " + node);
}

}  // namespace

bool MatchesAnyTerm(const kube::NodeSelector& terms, const Node& node) {
  return absl::c_any_of(terms, [&](const kube::NodeSelectorTerm& term) {
    return (!term.labels.requirements.empty() || !term.fields.requirements.empty()) &&
           kube::Matches(term.labels, node.meta.labels) &&
           kube::Matches(term.fields, {{"metadata.name", node.meta.name}});
  });
}

ReferenceScheduler::ReferenceScheduler(const kube::Objects& objects) : objects_(&objects) {
  for (const Node& node : objects.nodes) hosts_.push_back({node});
  for (const Pod& pod : objects.pods) {
    if (pod.phase != Pod::Phase::kFinished && Find(pod.node_name) != nullptr) {
      Bind(pod, pod.node_name);
    }
  }
}

const Host* ReferenceScheduler::Find(const std::string& node) const {
  const auto host =
      absl::c_find_if(hosts_, [&](const Host& h) { return h.node.meta.name == node; });
  return host == hosts_.end() ? nullptr : &*host;
}

void ReferenceScheduler::AddNode(const Node& model, const std::string& name) {
  Host host = {model};
  host.node.meta.name = host.node.meta.labels["kubernetes.io/hostname"] = name;
  for (const kube::Workload& set : objects_->workloads) {
    if (set.kind == "DaemonSet" && !set.meta.deleted && Selects(set.pod_template, host.node) &&
        ToleratesAll(set.pod_template, host.node)) {
      host.pods.push_back(&set.pod_template);
    }
  }
  hosts_.push_back(std::move(host));
}

std::vector<const Pod*> ReferenceScheduler::RemoveNode(const std::string& node) {
  const auto host = hosts_.begin() + static_cast<std::ptrdiff_t>(PositionOf(hosts_, node));
  std::vector<const Pod*> pods = std::move(host->pods);
  hosts_.erase(host);
  return pods;
}

void ReferenceScheduler::Bind(const Pod& pod, const std::string& node) {
  hosts_[PositionOf(hosts_, node)].pods.push_back(&pod);
}

void ReferenceScheduler::Unbind(const Pod& pod) {
  for (Host& host : hosts_) std::erase(host.pods, &pod);
}

std::vector<std::string> ReferenceScheduler::Refusers(const Pod& pod,
                                                      const std::string& node) const {
  const Host& host = hosts_[PositionOf(hosts_, node)];
  const ReferenceVolumes volumes(*objects_, hosts_, pod);
  const bool spreads = absl::c_all_of(pod.spec.spread, [&](const kube::SpreadConstraint& rule) {
    return SpreadAllows(pod, rule, host.node, hosts_);
  });
  const std::pair<const char*, bool> verdicts[] = {
      {"NodeUnschedulable",
       !host.node.unschedulable || Tolerates(pod, {.key = "node.kubernetes.io/unschedulable"})},
      {"TaintToleration", ToleratesAll(pod, host.node)},
      {"NodeAffinity", Selects(pod, host.node)},
      {"NodePorts", PortsAreFree(pod, host)},
      {"NodeResourcesFit", ResourcesFit(pod, host)},
      {"VolumeRestrictions", volumes.RestrictionsAllow()},
      {"NodeVolumeLimits", volumes.LimitsAllow(host)},
      {"VolumeBinding", volumes.BindingAllows(host.node)},
      {"VolumeZone", volumes.ZonesAllow(host.node)},
      {"PodTopologySpread", spreads},
      {"InterPodAffinity", Affinity(*objects_, hosts_, pod).Allows(host.node)},
      {"DynamicResources", DevicesFit(*objects_, pod, host)},
      {"NodeDeclaredFeatures", DeclaresFeatures(*objects_, pod, host.node)},

      {"Unsupported", DevicesWanted(*objects_, pod).has_value() && volumes.AreModelled()}};
  std::vector<std::string> refusers;
  for (const auto& [plugin, passes] : verdicts) {
    if (!passes) refusers.emplace_back(plugin);
  }
  return refusers;
}

std::vector<std::string> ReferenceScheduler::RefusersAfterPreempting(const Pod& pod,
                                                                     const std::string& node,
                                                                     int32_t below) const {
  std::vector<std::string> refusers = Refusers(pod, node);
  if (refusers.empty() || !pod.spec.may_preempt) return refusers;
  ReferenceScheduler cleared = *this;
  std::erase_if(cleared.hosts_[PositionOf(hosts_, node)].pods,
                [&](const Pod* other) { return other->spec.priority < below; });
  return cleared.Refusers(pod, node);
}

Pod AsRecreated(Pod pod, const kube::Objects& objects) {
  if (pod.meta.generation <= 1 || !pod.meta.controller) return pod;
  for (const kube::Workload& owner : objects.workloads) {
    if (owner.kind == pod.meta.controller->kind && owner.meta.name == pod.meta.controller->name &&
        owner.meta.namespace_name == pod.meta.namespace_name)
      pod.spec.containers = owner.pod_template.spec.containers;
  }
  return pod;
}

double RequestedShare(const Host& host, const std::string& resource) {
  int64_t requested = 0;
  for (const Pod* pod : host.pods) requested += Request(*pod, resource);
  return static_cast<double>(requested) /
         static_cast<double>(Rounded(host.node.allocatable.at(resource), resource));
}

}  // namespace plimsoll::testing

// kube-scheduler's filters, written to be obviously right: strings, and loops over pods and nodes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plimsoll/kube/objects.h"

namespace plimsoll::testing {

// Nodes and the pods on them. A copy is a what-if. The objects and pods given must outlive it.
class ReferenceScheduler {
 public:
  struct Host {
    kube::Node node;
    std::vector<const kube::Pod*> pods;
  };

  // Starts with the nodes of `objects` and the unfinished pods that are bound to them.
  explicit ReferenceScheduler(const kube::Objects& objects);

  const std::vector<Host>& hosts() const { return hosts_; }
  const Host* Find(const std::string& node) const;  // Null if there is none.

  // Adds a node like `model`, with a host name of its own and a pod of each DaemonSet that suits.
  void AddNode(const kube::Node& model, const std::string& name);
  // Returns the pods that were on it.
  std::vector<const kube::Pod*> RemoveNode(const std::string& node);

  // Neither checks any filter. A pod is known by its address.
  void Bind(const kube::Pod& pod, const std::string& node);
  void Unbind(const kube::Pod& pod);

  // Every plugin that refuses a pod that is on no node, in the order in which they run. The last
  // is "Unsupported" if the pod has a constraint that Plimsoll does not model.
  std::vector<std::string> Refusers(const kube::Pod& pod, const std::string& node) const;
  // The same, but none if the pod could get there by preempting pods whose priority is `below`.
  std::vector<std::string> RefusersAfterPreempting(const kube::Pod& pod, const std::string& node,
                                                   int32_t below) const;
  bool Fits(const kube::Pod& pod, const std::string& node) const {
    return Refusers(pod, node).empty();
  }

 private:
  const kube::Objects* objects_;
  std::vector<Host> hosts_;
};

// The share of what the node offers of a resource that its pods request.
double RequestedShare(const ReferenceScheduler::Host& host, const std::string& resource);

// The pod that its owner would make in its place: one that was resized has its template's
// containers.
kube::Pod AsRecreated(kube::Pod pod, const kube::Objects& objects);

bool MatchesAnyTerm(const kube::NodeSelector& terms, const kube::Node& node);

}  // namespace plimsoll::testing

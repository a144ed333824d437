#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/simulation/pod_copy.h"
#include "autoscaler/simulation/pod_table.h"

namespace plimsoll::autoscaler::simulation {

// "NAMESPACE/NAME" of each workload among `objects` that can be scaled, those that are only named
// as a pod's owner included.
std::set<std::string> ScalableWorkloads(const kube::Objects& objects);

// The controllers of workloads other than DaemonSets. A pod belongs to its top owner.
class Controllers {
 public:
  Controllers(Store& store, PodTable& pods, const Clock& clock);

  // Lays workloads and pods over the cluster. A changed template is rolled out.
  void Apply(const kube::Objects& objects);
  // `workload` is "NAMESPACE/NAME". Returns whether there is one.
  bool Scale(const std::string& workload, int32_t replicas);

  // Begins to delete a pod, which its owner will replace. Adds and removes no object.
  void Terminate(PodEntry& entry, absl::Duration grace);
  // Removes a pod at once, with its ephemeral claims. Its owner replaces it, if it has not yet.
  void Remove(PodEntry& entry);
  // Creates the pods that are owed, in the order in which they were lost.
  void Reconcile();

  PodEntry& Create(NewPod made, const std::string& owner);
  // A name that no pod has, or has had.
  std::string FreshName(const std::string& scope, const std::string& stem);

 private:
  struct Owner {
    std::string scope;
    kube::OwnerReference reference;
    std::optional<kube::Pod> model;  // A pod of it, if its object is absent.

    bool IsStateful() const { return reference.kind == "StatefulSet"; }
  };
  struct Owed {
    NewPod pod;
    std::string owner;
  };

  void FindOwners();
  std::string OwnerOf(const kube::Pod& pod, const kube::SelectorIndex& selectors);
  void Owe(const PodEntry& entry);
  NewPod Make(const std::string& owner, const std::string& name) const;
  void Resize(const std::string& owner, int32_t replicas);
  void Grow(const std::string& owner, int64_t count);
  void RemoveReplicas(const std::string& owner, int64_t count);
  bool RollOut(const std::string& owner);

  Store& store_;
  PodTable& pods_;
  const Clock& clock_;
  std::map<std::string, Owner> owners_;  // By WorkloadKey.
  std::vector<Owed> owed_;
  std::set<std::string> rolling_;
  uint64_t rolled_at_revision_ = 0;
  uint64_t names_ = 0;
  uint64_t uids_ = 0;
};

}  // namespace plimsoll::autoscaler::simulation

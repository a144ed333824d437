// The simulated cluster's objects, indexed by name.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/change_log.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler::simulation {

template <typename T>
std::string KeyOf(const T& object) {
  return kube::QualifiedName(object.meta);
}

// "NAMESPACE/NAME/KIND", since workloads of different kinds may share a name.
inline std::string WorkloadKey(const std::string& scope, const kube::OwnerReference& workload) {
  return scope + '/' + workload.name + '/' + workload.kind;
}

inline std::string KeyOf(const kube::Workload& workload) {
  return WorkloadKey(workload.meta.namespace_name, {workload.kind, workload.meta.name});
}

// An index over a list that nothing else resizes. Put and Erase invalidate pointers into it.
template <typename T>
class Table {
 public:
  explicit Table(std::vector<T>& rows) : rows_(rows) {
    for (size_t i = 0; i < rows.size(); ++i) positions_[KeyOf(rows[i])] = i;
  }

  T* Find(const std::string& key) const {
    const auto found = positions_.find(key);
    return found == positions_.end() ? nullptr : &rows_[found->second];
  }

  void Put(T row) {
    const auto [entry, added] = positions_.try_emplace(KeyOf(row), rows_.size());
    (added ? rows_.emplace_back() : rows_[entry->second]) = std::move(row);
  }

  void PutAll(const std::vector<T>& rows) {
    for (const T& row : rows) Put(row);
  }

  void Erase(const std::string& key) {
    const auto entry = positions_.extract(key);
    if (!entry) return;
    if (const size_t hole = entry.mapped(); hole + 1 < rows_.size()) {
      rows_[hole] = std::move(rows_.back());
      positions_[KeyOf(rows_[hole])] = hole;
    }
    rows_.pop_back();
  }

 private:
  std::vector<T>& rows_;
  absl::flat_hash_map<std::string, size_t> positions_;
};

struct Store {
  explicit Store(kube::Objects given) : state{std::move(given)} {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  ClusterState state;
  kube::Objects& objects = state.objects;
  Table<kube::Node> nodes{objects.nodes};
  Table<kube::Workload> workloads{objects.workloads};
  Table<kube::PersistentVolumeClaim> claims{objects.claims};
  Table<kube::PersistentVolume> volumes{objects.volumes};
  Table<kube::ResourceClaim> resource_claims{objects.resource_claims};

  uint64_t revision = 1;
  uint64_t minor_changes = 0;  // How many of the revisions were minor, as an Observation has it.
  ChangeLog pod_changes;
  // Whether something has changed that might let a pending pod run.
  bool worth_scheduling = true;
};

}  // namespace plimsoll::autoscaler::simulation

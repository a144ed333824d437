// What is read of Cluster API's objects, alike for v1beta1 and v1beta2.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kube/document/field.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::clusterapi {

inline constexpr char kMachineDeployment[] = "MachineDeployment";
inline constexpr char kMachineSet[] = "MachineSet";
inline constexpr char kMachinePool[] = "MachinePool";

struct ApiKind {
  std::string group;
  std::string version;  // Empty means any that serves the kind.
  std::string kind;

  bool operator==(const ApiKind&) const = default;
};

// The parts of a Machine template that are changed by replacing the Machines.
struct MachineSpec {
  ApiKind infrastructure_kind;
  std::string infrastructure;
  std::string bootstrap;
  std::string version;
  std::string failure_domain;

  bool operator==(const MachineSpec&) const = default;
};

// A MachineDeployment, MachineSet or MachinePool.
struct Scalable {
  kube::ObjectMeta meta;
  std::string kind;
  std::string api_version;
  std::string cluster_name;
  std::optional<int32_t> replicas;
  int32_t status_replicas = 0;
  kube::Selector selector;
  bool paused = false;  // By its condition.

  MachineSpec machine;
  kube::Labels machine_labels;
  std::vector<kube::Taint> taints;

  bool rollouts_paused = false;
  std::optional<absl::Time> rollout_after;
  std::string max_surge;  // A number or a percentage.

  std::vector<std::string> provider_ids;  // Of a MachinePool.
  std::vector<std::string> failure_domains;
};

struct Machine {
  kube::ObjectMeta meta;
  std::string api_version;
  std::string provider_id;
  std::string node;
  bool node_deleted = false;
  std::optional<std::string> failure;  // It will never run.
};

struct Cluster {
  kube::ObjectMeta meta;
  bool paused = false;
  std::set<std::string> fixed_replicas;  // "KIND/NAME" of those whose replicas its topology sets.
};

struct InfrastructureTemplate {
  kube::ObjectMeta meta;
  kube::ResourceList capacity;
  std::string architecture;
  std::string operating_system;
};

void Decode(kube::Field object, Scalable& out);
void Decode(kube::Field object, Machine& out);
void Decode(kube::Field object, Cluster& out);
void Decode(kube::Field object, InfrastructureTemplate& out);

// By "NAMESPACE/NAME".
template <typename T>
using ByName = std::map<std::string, T>;

struct Objects {
  ByName<Scalable> deployments;
  ByName<Scalable> sets;
  ByName<Scalable> pools;
  ByName<Machine> machines;
  ByName<Cluster> clusters;
};

}  // namespace plimsoll::clusterapi

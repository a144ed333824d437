#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/manifest/admission.h"
#include "kube/manifest/loader.h"

namespace plimsoll::kube {

// Decoded objects in the order read, before they have any effect on each other.
struct Inventory {
  struct WorkloadSource {
    AdmissionRequest admission;
    std::string replicas_location;
    bool live = false;  // Its controller makes its pods, so it stands for none.
  };
  struct ScenarioSource {
    Scenario scenario;
    std::vector<Inventory> applied;  // One for each event.
  };

  Manifests manifests;
  std::vector<AdmissionRequest> pod_admissions;  // One for each pod.
  std::vector<WorkloadSource> workload_sources;  // One for each workload.
  std::vector<PriorityClass> priority_classes;
  std::vector<RuntimeClass> runtime_classes;
  std::vector<LimitRange> limit_ranges;
  std::vector<ScenarioSource> scenarios;
};

// Toward kMaxObjects. Of those that were skipped, only one that drew a warning counts.
size_t CountObjects(const Inventory& inventory);

void Append(Inventory later, Inventory& inventory);

// Keeps the last of each object, admits typed pods, and adds the pods that workloads are short of.
absl::StatusOr<Manifests> Resolve(Inventory inventory, int threads,
                                  const EarlyCheck& check = nullptr);

// Decodes text in memory, which errors call `source`.
absl::StatusOr<Inventory> ParseInventory(std::string_view text, std::string_view source);

// LoadManifests, with the files laid over `all`.
absl::StatusOr<Manifests> LoadOver(Inventory all, const std::vector<std::string>& paths,
                                   int threads, const EarlyCheck& check = nullptr);

}  // namespace plimsoll::kube

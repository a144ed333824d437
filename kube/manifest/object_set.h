#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/manifest/admission.h"
#include "kube/manifest/loader.h"

namespace plimsoll::kube {

// Decoded objects in the order read, before they have any effect on each other.
struct ObjectSet {
  struct WorkloadSource {
    AdmissionRequest admission;
    std::string replicas_location;
    bool live = false;          // Its controller makes its pods, so it stands for none.
    bool has_replicas = false;  // It says how many.
    bool suspended = false;
    // What keeps a change of template from reaching its pods, or those below `partition`.
    std::string rollout_hold;
    int32_t partition = std::numeric_limits<int32_t>::max();
  };
  struct PodAutoscaler {
    ObjectMeta meta;
    OwnerReference target;
    int32_t min_replicas = 1;
    int32_t max_replicas = std::numeric_limits<int32_t>::max();
  };
  // An object of a kind that is not read, which looks as if it brings pods.
  struct PodMaker {
    ObjectMeta meta;
    std::string kind;
    std::string message;  // Empty if it brings none as it stands.
  };
  struct ScenarioSource {
    Scenario scenario;
    std::vector<ObjectSet> applied;  // One for each event.
  };

  Manifests manifests;
  std::vector<AdmissionRequest> pod_admissions;       // One for each pod.
  std::vector<WorkloadSource> workload_sources;       // One for each workload.
  std::vector<AdmissionRequest> template_admissions;  // One for each PodTemplate.
  std::vector<PriorityClass> priority_classes;
  std::vector<RuntimeClass> runtime_classes;
  std::vector<LimitRange> limit_ranges;
  std::vector<ScenarioSource> scenarios;
  std::vector<PodAutoscaler> pod_autoscalers;
  std::vector<PodMaker> pod_makers;
  size_t objects_seen = 0;  // Of any kind.
};

// Toward kMaxObjects. Of those that were skipped, only one that drew a warning counts.
size_t CountObjects(const ObjectSet& object_set);

void Append(ObjectSet later, ObjectSet& object_set);

// Keeps the last of each object, admits typed pods, and adds the pods that workloads are short of.
// With `roll_out`, typed workloads first give up the pods that they no longer want.
absl::StatusOr<Manifests> Resolve(ObjectSet object_set, int threads,
                                  const EarlyCheck& check = nullptr, bool roll_out = false);

// Decodes text in memory, which errors call `source`.
absl::StatusOr<ObjectSet> ParseObjectSet(std::string_view text, std::string_view source);

// LoadManifests, with the files laid over `all`.
absl::StatusOr<Manifests> LoadOver(ObjectSet all, const std::vector<std::string>& paths,
                                   int threads, const EarlyCheck& check,
                                   std::string_view default_namespace);

}  // namespace plimsoll::kube

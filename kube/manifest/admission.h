// What the API server's admission plugins add to a new pod, from objects elsewhere in the input.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "plimsoll/kube/pod.h"
#include "plimsoll/kube/storage.h"

namespace plimsoll::kube {

// Ends the name of an object that has only a generateName. No valid name has it.
inline constexpr char kNameToCome = '*';

struct PriorityClass {
  ObjectMeta meta;
  int32_t value = 0;
  bool global_default = false;
  bool may_preempt = true;
};

struct RuntimeClass {
  ObjectMeta meta;
  ResourceList overhead;
  Labels node_selector;
  std::vector<Toleration> tolerations;
  std::string location;
};

struct LimitRange {
  ObjectMeta meta;
  ResourceList default_requests;  // For each container.
  std::string location;
};

// What a pod's manifest says that is needed only while loading.
struct AdmissionRequest {
  // Why the kubelet has not carried out a resize.
  enum class Resize : uint8_t { kNone, kDeferred, kInfeasible };

  std::string priority_class;
  std::string runtime_class;
  bool has_priority = false;
  bool stored = false;  // The pod came from an API server, so it has been admitted already.
  std::vector<PersistentVolumeClaim> ephemeral_claims;  // A typed pod's, named after their volumes.
  std::vector<std::string> container_names;
  std::vector<std::string> init_container_names;
  Resize resize = Resize::kNone;
};

class Admission {
 public:
  Admission();

  // Puts a number in place of kNameToCome, so that each such object is a new one.
  void CompleteName(std::string& name);

  // These replace earlier ones of the same name, and must outlive this.
  void Add(const std::vector<PriorityClass>& priority_classes,
           const std::vector<RuntimeClass>& runtime_classes,
           const std::vector<LimitRange>& limit_ranges);

  // Dumps seldom hold PriorityClasses, but a pod that has been admitted shows its class's value.
  void LearnFrom(const Pod& pod, const AdmissionRequest& request);

  void Admit(const AdmissionRequest& request, Pod& pod);

  // Those that were asked for and not found. Their pods have priority 0.
  const std::set<std::string>& unknown_priority_classes() const { return unknown_; }

  // Not OK once the pods have been given more than the limit, after which they get nothing.
  const absl::Status& status() const { return status_; }

 private:
  struct Ranges {
    std::map<std::string, const LimitRange*> by_name;
    LimitRange merged;
  };

  void AddLimitRange(const LimitRange& range);
  bool Afford(size_t bytes, const std::string& location);

  std::map<std::string, int32_t> priorities_;  // The empty name has the global default.
  std::set<std::string> never_preempting_;
  std::set<std::pair<int32_t, std::string>> default_classes_;
  std::map<std::string, const RuntimeClass*> runtime_classes_;
  std::map<std::string, Ranges> limit_ranges_;  // By namespace.
  std::map<std::string, int> generated_names_;  // How many, by prefix.
  std::set<std::string> unknown_;
  size_t added_bytes_ = 0;
  absl::Status status_;
};

}  // namespace plimsoll::kube

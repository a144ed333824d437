// What a group's templates and members have shown of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// Stored in the ledger, so that it outlasts a restart and the group's falling to zero. Each change
// is a write to the API server, so it holds no count of members, and ages only in whole days.
struct GroupHistory {
  // By name, the days since each thing was last seen.
  using Ages = std::map<std::string, int32_t>;

  // A template, less its zone and all else that may differ from one call to the next.
  struct Template {
    kube::Labels labels;
    std::vector<kube::Taint> taints;
    kube::ResourceList capacity;
    kube::ResourceList allocatable;

    bool operator==(const Template&) const = default;
  };

  // What the members of one size, instance type, architecture and capacity type have shown.
  struct MachineType {
    kube::Labels labels;             // Only those that describe a machine.
    kube::ResourceList capacity;     // The most that any had.
    kube::ResourceList allocatable;  // The least.
    std::vector<kube::Taint> taints;
    std::map<std::string, int32_t> volume_limits;
    Ages zones;
    int32_t days_absent = 0;
    bool ready = false;     // A member has been ready.
    bool started = false;   // One was ready for long enough to report its devices.
    bool outdated = false;  // None has come since the template named another machine.
    bool merged = false;    // It stands for all the types past the limit on their number.
    // A taint came with a node that was bought, and no pod is known to be meant for it. It may be
    // a fault of the image, which a later node need not have.
    std::optional<bool> taints_in_doubt;
    std::optional<std::vector<kube::ResourceSlice>> resource_slices;

    bool operator==(const MachineType&) const = default;
  };

  bool seen = false;
  Template present;                      // Empty if the group has never had a template.
  std::vector<Template> earlier;         // Nodes bought under these may still come.
  bool changed = false;                  // `present` is not the first.
  absl::Time since = absl::UnixEpoch();  // A node created after this came under `present`.
  bool confirmed = false;                // See IsConfirmed.
  Ages template_zones;

  std::vector<MachineType> machine_types;
  Ages former_zones;  // Those of the types that a change of template has put an end to.
  std::map<std::string, kube::Labels> zones;  // Each zone's topology labels. "" is for no zone.
  kube::Labels shared_labels;                 // Others that members share. They beat `present`.
  std::map<std::string, Ages> other_labels;   // By key, the further values that members had.
  std::vector<std::string> doubted_labels;    // Keys of `present` in which new members differ.

  int32_t day = 0;  // When the ages last rose, in days since 1970.
  int32_t days_empty = 0;

  bool operator==(const GroupHistory&) const = default;
};

// In `other_labels`, for the values past the limit on their number. No label can have it.
inline constexpr char kAnyLabelValue[] = "*";

// Each stored struct lists its fields once, for both writing and reading.
template <typename Visit>
void Fields(GroupHistory::Template& t, Visit visit) {
  visit("labels", t.labels);
  visit("taints", t.taints);
  visit("capacity", t.capacity);
  visit("allocatable", t.allocatable);
}

template <typename Visit>
void Fields(GroupHistory::MachineType& m, Visit visit) {
  visit("labels", m.labels);
  visit("capacity", m.capacity);
  visit("allocatable", m.allocatable);
  visit("taints", m.taints);
  visit("volumeLimits", m.volume_limits);
  visit("zones", m.zones);
  visit("daysAbsent", m.days_absent);
  visit("ready", m.ready);
  visit("started", m.started);
  visit("outdated", m.outdated);
  visit("merged", m.merged);
  visit("taintsInDoubt", m.taints_in_doubt);
  visit("resourceSlices", m.resource_slices);
}

template <typename Visit>
void Fields(GroupHistory& h, Visit visit) {
  visit("seen", h.seen);
  visit("template", h.present);
  visit("earlierTemplates", h.earlier);
  visit("changed", h.changed);
  visit("since", h.since);
  visit("confirmed", h.confirmed);
  visit("templateZones", h.template_zones);
  visit("machineTypes", h.machine_types);
  visit("formerZones", h.former_zones);
  visit("zones", h.zones);
  visit("sharedLabels", h.shared_labels);
  visit("otherLabels", h.other_labels);
  visit("doubtedLabels", h.doubted_labels);
  visit("day", h.day);
  visit("daysEmpty", h.days_empty);
}

// All that is known of one group's nodes now.
struct GroupFacts {
  std::optional<kube::Node> given;  // The provider's template, or a file's.
  // Variants, price and volume limits, and a template where `given` is absent.
  const kube::NodeGroupManifest* declared = nullptr;
  std::vector<const kube::Node*> members;
  // It has machines with no Node, such as terminating ones, which may be of any earlier kind.
  bool has_doubtful = false;

  // Null if there is none.
  const kube::Node* Template() const {
    if (given) return &*given;
    return declared != nullptr && declared->node_template ? &*declared->node_template : nullptr;
  }
  bool DeclaresVariants() const { return declared != nullptr && !declared->variants.empty(); }
};

// Whether more than a provider's template says what the group's nodes are: variants are declared,
// or a member has been seen that came under the present template. Members that are there when the
// group is first seen count.
inline bool IsConfirmed(const GroupFacts& facts, const GroupHistory& history) {
  return history.confirmed || facts.DeclaresVariants();
}

}  // namespace plimsoll::autoscaler

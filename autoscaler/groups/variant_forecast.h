#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "autoscaler/groups/zone_rotation.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// It points into the variant.
quota::Variant ForTracker(const NodeGroup& group, const NodeVariant& variant);

// Which variants a group's next nodes are likely to be, and which its members are. The quota charge
// and the planner both read it, so they agree.
class VariantForecast {
 public:
  // The group has variants, and must outlive this.
  VariantForecast(const NodeGroup& group, const std::vector<const kube::Node*>& members);

  // The zones of the expected variants are numbered in order of name.
  size_t zones() const { return rotation_.zones(); }
  size_t ZoneAt(int64_t turn) const { return rotation_.ZoneAt(first_turn_ + turn); }
  // How many of the next `nodes` go to the zone.
  int64_t CountIn(size_t zone, int64_t nodes) const;

  // Positions in the group's variants of those that are expected in the zone.
  const std::vector<size_t>& ExpectedIn(size_t zone) const { return zones_[zone].expected; }
  // A node of the commonest size in the zone, and the variant that it takes that size from.
  const NodeVariant& LikelyIn(size_t zone) const { return zones_[zone].likely; }
  size_t LikelySizeIn(size_t zone) const { return zones_[zone].size_of; }

  // The next `count` nodes, for a tracker. They point into this and the group.
  quota::UncertainNodes Next(int64_t count) const;

  // The variant that a member is most like.
  size_t VariantOf(const kube::Node& member) const;
  // A variant without its unsure labels.
  const kube::Node& SurePartOf(size_t variant) const;
  // The variants whose labels or resources a member may yet gain. One that is not `starting`, and
  // has all that its own variant has, gains none.
  std::vector<const NodeVariant*> MayBecome(const kube::Node& member, bool starting) const;

 private:
  struct Zone {
    std::string name;
    std::vector<size_t> expected;
    size_t size_of = 0;
    NodeVariant likely;
  };

  void ChooseLikelyNodes();
  void AssignZones(const std::vector<const kube::Node*>& members);

  const NodeGroup* group_;
  std::vector<Zone> zones_;
  ZoneRotation rotation_;
  // Members that have yet to report a zone were assigned theirs before any node that is to come.
  std::map<std::string, size_t> awaited_zones_;
  int64_t first_turn_ = 0;
  std::map<size_t, kube::Node> sure_parts_;  // Of the variants that have unsure labels.
};

}  // namespace plimsoll::autoscaler

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "tests/simulation/foresight.h"

namespace plimsoll::testing {

// What nodes count for under one limit of a quota, in thousandths.
class Charges {
 public:
  explicit Charges(const World& world);

  int64_t Of(const Simulation& simulation, const kube::CapacityQuota& quota,
             const std::string& resource, const kube::Node& node) const;
  // The most that any of the kinds does.
  int64_t Worst(const Simulation& simulation, const kube::CapacityQuota& quota,
                const std::string& resource, const Foresight::Kinds& kinds) const;

 private:
  std::map<std::string, double> own_prices_;      // By group.
  std::map<std::string, int64_t> first_devices_;  // By node that was there at the start.
};

// No machine that the autoscaler asked for takes usage past a hard limit or its group past maxSize,
// at the moment that it is made. Every machine that exists counts, terminating ones too.
//
// Two things are outside the promise. One is a limit or a price that came after the request. The
// other is what a machine has beyond any kind that could be foreseen, until its Node shows it. A
// group that only a template speaks for is forgiven one such machine at a time.
class LimitsChecker {
 public:
  // With `soft`, soft limits are held to the same.
  LimitsChecker(const World& world, bool soft) : charges_(world), soft_(soft) {}

  // Learns the reason of each launch, which must be that of a replacement if it says so.
  Problems NoteEvent(const Simulation& simulation, const autoscaler::Event& event);

  Problems AfterIncrease(const Simulation& simulation, const Effect& effect);
  Problems AfterChange(const Simulation& simulation);

  const Foresight& foresight() const { return foresight_; }

 private:
  struct Launch {
    std::string group;
    absl::Time asked_at;
    Foresight::Kinds foreseen;
    bool may_surprise = false;
    kube::ScaleReason reason = kube::ScaleReason::kPendingPods;
    bool checked = false;
  };
  struct SeenQuota {
    kube::CapacityQuota quota;
    absl::Time since;
  };

  void NoteQuotas(const Simulation& simulation);
  bool IsAwaitingNode(const Simulation& simulation, const std::string& group,
                      absl::Time time) const;
  int64_t Usage(const Simulation& simulation, const kube::CapacityQuota& quota,
                const std::string& resource, absl::Time known_at) const;
  void Check(const Simulation& simulation, const Launch& launch, const kube::Node& model,
             Problems& problems) const;

  const Charges charges_;
  const bool soft_;
  std::map<std::pair<std::string, absl::Time>, kube::ScaleReason> reasons_;  // By group and time.
  std::vector<std::optional<double>> prices_;
  absl::Time prices_since_ = absl::InfinitePast();
  Foresight foresight_;
  std::optional<uint64_t> revision_;
  std::set<std::string> machines_;
  std::map<std::string, Launch> launches_;  // By machine.
  std::map<std::string, SeenQuota> quotas_;
};

}  // namespace plimsoll::testing

// The groups of a simulated cloud, and their machines.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "cloudprovider/simulated/habits.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider {

struct SimulatedGroup {
  struct Variant {
    kube::Node node;  // Whole.
    std::optional<double> price_per_hour;
    bool unlikely = false;  // It comes only as an odd variant.
  };

  Group group;
  kube::Node node_template;
  std::optional<double> price_per_hour;
  std::optional<GroupOptions> options;
  std::vector<Variant> variants;  // With none, each new machine is like the template.
  GroupHabits habits;

  // The template as the provider gives it, but for a random zone.
  kube::Node ReportedTemplate() const;
};

// What becomes of a new instance.
enum class Fate : uint8_t {
  kBoots,
  kNeverRegisters,
  kOutOfStock,  // It is listed, with an error, but there is no machine.
  kUnfilled,    // It is in the target, and nowhere else.
};

// One unit of a group's target, and the machine that is made for it, if any is.
struct SimulatedMachine {
  std::string id;
  std::string name;
  // The Node that it was given as, or its variant when it was asked for.
  std::shared_ptr<const kube::Node> model;
  bool given = false;
  Fate fate = Fate::kBoots;
  std::optional<double> price_per_hour;  // Its variant's, which outranks the group's.

  // Its life, in order. What never happens is in the infinite future.
  absl::Time wanted_at = absl::InfinitePast();  // It joins the target.
  absl::Time made_at = absl::InfinitePast();
  absl::Time boots_at = absl::InfinitePast();
  absl::Time deleted_at = absl::InfiniteFuture();  // It leaves the target.
  absl::Time stops_at = absl::InfiniteFuture();    // Its kubelet stops.
  absl::Time gone_at = absl::InfiniteFuture();

  bool IsInTarget(absl::Time time) const { return wanted_at <= time && time < deleted_at; }
  bool Exists(absl::Time time) const { return made_at <= time && time < gone_at; }
  bool HasKubelet(absl::Time time) const { return boots_at <= time && time < stops_at; }

  // As it would register.
  kube::Node ToNode() const;

  // What its DRA drivers publish.
  std::vector<kube::ResourceSlice> Slices() const;
};

// `model` under another name.
kube::Node NodeFrom(kube::Node model, const std::string& name, const std::string& provider_id);

}  // namespace plimsoll::cloudprovider

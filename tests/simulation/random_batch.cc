// Devices, gangs, buffers and ProvisioningRequests, laid over a random world.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"
#include "tests/simulation/world.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::testing {
namespace {

// Limits lie near the usage, where they matter.
void LimitDevices(Dice& dice, World& world) {
  int64_t limit = dice.Between(0, 8);
  for (const kube::ResourceSlice& slice : world.manifests.objects.resource_slices)
    limit += std::ssize(slice.devices);
  kube::CapacityQuota& quota = world.AddQuota("devices");
  if (dice.Percent(30)) quota.selector = LabelIs(kube::kZoneLabel, "east");
  if (dice.Percent(30)) quota.soft = Amounts(kDevices, limit);
  quota.hard = Amounts(kDevices, limit + dice.Between(0, 2));
}

}  // namespace

void AddBatchWork(World& world) {
  Dice dice(world.options.seed ^ 0xc2b2ae3d27d4eb4f);
  const bool has_devices = dice.Percent(70);
  if (has_devices) {
    world.habits.cluster.slice_delay = absl::Seconds(dice.OneOf<int>({0, 10, 60, 200}));
    for (const kube::NodeGroupManifest& group : world.manifests.node_groups) {
      if (&group == &world.manifests.node_groups.front() || dice.Percent(40))
        world.AddDevices(group.meta.name, dice.OneOf<int>({1, 2, 4}));
    }
    if (dice.Percent(70)) LimitDevices(dice, world);
  }
  for (kube::Workload& app : world.manifests.objects.workloads) {
    if (!app.meta.name.starts_with("app")) continue;
    if (has_devices && dice.Percent(50)) world.ClaimDevices(app, dice.OneOf<int>({1, 1, 2}));
    if (dice.Percent(25)) world.MakeGang(app, dice.Between(2, 6));
    if (dice.Percent(25)) world.AddBuffer(app, dice.Between(1, 5));
    if (dice.Percent(15)) {
      const absl::Duration time = absl::Seconds(dice.Between(0, 2400));
      world.RequestAt(time, absl::StrCat("for-", app.meta.name), app, dice.Between(1, 8));
    }
  }
}

}  // namespace plimsoll::testing

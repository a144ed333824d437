#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::loop {

// What your autoscaler adds to the loop. Any may be left out. None may throw.
struct Extensions {
  // It must outlive Main, and is called from several threads at once. With --cloud-config, that
  // plugin is used instead.
  cloudprovider::CloudProvider* provider = nullptr;

  // Registered nodes for which this is true count toward no quota or total. From any thread.
  std::function<bool(const kube::Node&)> exclude_from_quotas;

  // See ScaleUpOptions::own_expander. Those of --expander break its ties.
  std::function<double(const autoscaler::Offer&)> expander;

  // Quotas that bind beside the cluster's CapacityQuotas, and are named "own/NAME" in messages.
  // It is called in each cycle, so it should be quick. While it fails, no node is added or removed.
  std::function<absl::StatusOr<std::vector<kube::CapacityQuota>>()> quotas;
};

// Is `plimsoll run`, with its flags, leader election, ledger, events and metrics, until SIGTERM or
// SIGINT. It takes over those signals and SIGALRM, so call it once, from main. Returns the exit
// status.
int Main(int argc, char** argv, const Extensions& extensions = {});

}  // namespace plimsoll::loop

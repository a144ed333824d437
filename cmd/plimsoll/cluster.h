#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/actuation/ledger_file.h"
#include "autoscaler/actuation/provider_session.h"
#include "cmd/flags/settings.h"
#include "kube/manifest/loader.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cli {

struct Cluster {
  autoscaler::ClusterState state;
  std::unique_ptr<cloudprovider::CloudProvider> plugin;  // Null if no flag names a provider.
  std::unique_ptr<autoscaler::LedgerFile> ledger;        // Null without --apply.
  std::unique_ptr<autoscaler::ProviderSession> session;  // With the plugin.
  // When the objects were parsed and the plugin had answered. All later work is deciding.
  absl::Time loaded;
  std::vector<autoscaler::LeftOut> left_out;  // What the input has that `state` does not count.
};

// Reads the files, takes node groups from the plugin, else from NodeGroup objects, else from pool
// labels, and reports warnings. Every failure of the plugin is Unavailable.
absl::StatusOr<Cluster> LoadCluster(const Settings& settings);

// Reads the files for a simulation, with the checks and warnings that a plan would give.
absl::StatusOr<kube::Manifests> LoadForSimulation(const Settings& settings);

// Those of the flags, with the priority expander's ConfigMap if it is used. Reports warnings.
absl::StatusOr<autoscaler::PlanOptions> PlanOptionsFor(const Settings& settings,
                                                       const autoscaler::ClusterState& state);

// Where the priority expander's ConfigMap is: in --namespace, unless only kube-system has one.
std::string PrioritiesNamespace(const Settings& settings, const kube::Objects& objects);

}  // namespace plimsoll::cli

#include "cmd/plimsoll/cluster.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "autoscaler/control/priorities.h"
#include "autoscaler/control/registry_options.h"
#include "autoscaler/groups/known_prices.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/policy/disruption_rules.h"
#include "autoscaler/simulation/scenario_check.h"
#include "base/text.h"
#include "cmd/loop/provider.h"
#include "cmd/loop/run.h"
#include "cmd/plimsoll/notices.h"
#include "cmd/plimsoll/what_if/daemon_sets.h"
#include "cmd/plimsoll/what_if/resource_quotas.h"
#include "cmd/terminal/text.h"
#include "kube/client/read_cluster.h"
#include "kube/manifest/loader.h"
#include "kube/manifest/price_csv.h"
#include "kube/workload_pods.h"

namespace plimsoll::cli {
namespace {

absl::StatusOr<kube::Manifests> ReadObjects(const Settings& settings) {
  const autoscaler::PlanOptions& plan = settings.loop.plan;
  if (!settings.ReadsLiveCluster()) {
    return kube::LoadManifests(
        settings.files, plan.threads,
        [&](const kube::Manifests& read) {
          return settings.NamesProvider() ? absl::OkStatus()
                                          : autoscaler::CheckGroupSizes(read.node_groups);
        },
        settings.default_namespace);
  }
  kube::ClientOptions options = settings.client;
  options.like_kubectl = true;
  const absl::StatusOr<std::unique_ptr<kube::Client>> client = kube::Client::Create(options);
  if (!client.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(client.status().message(),
                     settings.files.empty() ? "; to read files instead, give -f" : ""));
  }
  return kube::ReadCluster(
      **client,
      {settings.loop.config_namespace, plan.quotas_enabled || settings.command == kQuota,
       settings.service.batch.buffer_pods, settings.service.batch.provisioning_requests},
      settings.files, plan.threads, settings.names_namespace ? settings.default_namespace : "");
}

absl::Status AddPriceCsv(const Settings& settings, kube::Manifests& manifests) {
  return kube::AppendPriceCsvs(settings.prices, manifests.objects.price_lists, manifests.warnings);
}

// It is locked before anything is read, so that two commands never plan from the same picture.
absl::Status OpenLedger(const Settings& settings, Cluster& cluster) {
  absl::StatusOr<std::filesystem::path> path = std::filesystem::path(settings.ledger);
  if (settings.ledger.empty()) {
    const absl::StatusOr<std::string> address = ProviderAddress(settings);
    path = address.ok() ? autoscaler::LedgerFile::DefaultPath(*address) : address.status();
  }
  if (!path.ok()) return path.status();
  absl::StatusOr<std::unique_ptr<autoscaler::LedgerFile>> file =
      autoscaler::LedgerFile::Open(*path);
  if (!file.ok()) return file.status();
  cluster.ledger = *std::move(file);
  return absl::OkStatus();
}

absl::Status TakeGroupsFromPlugin(const Settings& settings,
                                  std::vector<kube::NodeGroupManifest> declared, Cluster& cluster) {
  static const RealClock clock;
  cluster.session = std::make_unique<autoscaler::ProviderSession>(
      *cluster.plugin, clock, autoscaler::RegistryOptionsFor(settings.loop),
      std::make_shared<const std::vector<kube::NodeGroupManifest>>(std::move(declared)),
      cluster.ledger.get());
  if (cluster.ledger) {
    if (const absl::Status loaded = cluster.session->LoadLedger(); !loaded.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(cluster.ledger->path().string()), ": ", loaded.message()));
    }
  }
  const absl::Status read = cluster.session->ReadGroups(cluster.state, settings.loop.plan);
  if (!read.ok()) return absl::UnavailableError(read.message());
  Warn(cluster.session->Warnings());
  cluster.loaded = absl::Now();
  return absl::OkStatus();
}

absl::Status TakeGroupsFromFiles(autoscaler::ClusterState& state,
                                 const std::vector<kube::NodeGroupManifest>& manifests,
                                 const autoscaler::LoopOptions& loop) {
  absl::StatusOr<std::vector<autoscaler::NodeGroup>> groups = autoscaler::GroupsWithoutProvider(
      manifests, state.objects, autoscaler::RegistryOptionsFor(loop).templates, state.now);
  if (!groups.ok()) return groups.status();
  state.groups = *std::move(groups);
  return absl::OkStatus();
}

absl::Status CheckForSimulation(kube::Manifests& manifests, const Settings& settings) {
  const autoscaler::LoopOptions& loop = settings.loop;
  if (absl::Status added = AddPriceCsv(settings, manifests); !added.ok()) return added;
  Warn(std::exchange(manifests.warnings, {}));
  autoscaler::ClusterState state;
  state.objects = std::move(manifests.objects);
  state.gpu_label = loop.gpu_label;
  absl::Status status = TakeGroupsFromFiles(state, manifests.node_groups, loop);
  if (!status.ok()) return status;
  if (manifests.node_groups.empty()) ReportGuessedGroups(state.groups);
  Warn(IdleGpuTotalWarnings(state, loop.plan.totals));
  Warn(IdleRollWarnings(loop.plan, state.objects.nodes));
  Warn(autoscaler::PriceListWarnings(state));
  state.now = settings.now.value_or(absl::Now());
  Warn(autoscaler::PolicyWarnings(autoscaler::DisruptionRules(state, loop.plan)));
  // The loop would carry on without a broken map, as it must in a live cluster.
  if (const auto options = PlanOptionsFor(settings, state); !options.ok()) return options.status();
  if (manifests.scenarios.size() <= 1) {
    const kube::Scenario none;
    status = autoscaler::simulation::CheckScenario(
        manifests.scenarios.empty() ? none : manifests.scenarios[0], state.objects, state.groups);
  }
  manifests.objects = std::move(state.objects);
  return status;
}

}  // namespace

absl::StatusOr<Cluster> LoadCluster(const Settings& settings) {
  Cluster cluster;
  absl::StatusOr<std::unique_ptr<cloudprovider::CloudProvider>> plugin = Connect(settings);
  if (!plugin.ok()) return plugin.status();
  cluster.plugin = *std::move(plugin);
  if (settings.apply) {
    if (absl::Status opened = OpenLedger(settings, cluster); !opened.ok()) return opened;
  }

  absl::StatusOr<kube::Manifests> manifests = ReadObjects(settings);
  if (!manifests.ok()) return manifests.status();
  if (absl::Status added = AddPriceCsv(settings, *manifests); !added.ok()) return added;
  Warn(manifests->warnings);
  if (settings.command != kQuota) {
    if (absl::Status started = StartTypedDaemonSets(*manifests); !started.ok()) return started;
    ApplyResourceQuotas(*manifests);
  }
  for (kube::Uncounted& each : manifests->uncounted)
    cluster.left_out.push_back({std::move(each.object), std::move(each.message)});
  const bool guesses = !cluster.plugin && manifests->node_groups.empty();
  cluster.loaded = absl::Now();
  cluster.state.objects = std::move(manifests->objects);
  cluster.state.gpu_label = settings.loop.gpu_label;
  cluster.state.now = settings.now.value_or(cluster.loaded);

  const absl::Status grouped =
      cluster.plugin ? TakeGroupsFromPlugin(settings, std::move(manifests->node_groups), cluster)
                     : TakeGroupsFromFiles(cluster.state, manifests->node_groups, settings.loop);
  if (!grouped.ok()) return grouped;
  Warn(IdleGpuTotalWarnings(cluster.state, settings.loop.plan.totals));
  if (settings.command != kPlan) Warn(autoscaler::PriceListWarnings(cluster.state));
  if (settings.command == kQuota) return cluster;
  if (guesses) ReportGuessedGroups(cluster.state.groups);
  Warn(IdleRollWarnings(settings.loop.plan, cluster.state.objects.nodes));
  return cluster;
}

absl::StatusOr<kube::Manifests> LoadForSimulation(const Settings& settings) {
  absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests(
      settings.files, settings.loop.plan.threads,
      [&](kube::Manifests& read) { return CheckForSimulation(read, settings); },
      settings.default_namespace);
  if (!manifests.ok()) return manifests;
  if (absl::Status started = StartTypedDaemonSets(*manifests); !started.ok()) return started;
  std::vector<std::string> warnings;
  for (const kube::Uncounted& each : manifests->uncounted)
    warnings.push_back(absl::StrCat(each.object, " is left out: ", each.message));
  const auto note_resource_quotas = [&](const kube::Objects& objects) {
    for (const kube::ResourceQuota& quota : objects.resource_quotas)
      warnings.push_back(kube::ObjectName("ResourceQuota", quota.meta) +
                         " is left out: a simulation does not enforce it");
  };
  note_resource_quotas(manifests->objects);
  for (const kube::Scenario& scenario : manifests->scenarios) {
    for (const kube::Scenario::Event& event : scenario.events) {
      if (const auto* apply = std::get_if<kube::Scenario::Apply>(&event.action))
        note_resource_quotas(apply->objects);
    }
  }
  Warn(warnings);
  return manifests;
}

absl::StatusOr<autoscaler::PlanOptions> PlanOptionsFor(const Settings& settings,
                                                       const autoscaler::ClusterState& state) {
  autoscaler::PlanOptions options = settings.loop.plan;
  options.clock = absl::Now;
  if (!absl::c_linear_search(options.scale_up.expanders, autoscaler::Expander::kPriority)) {
    return options;
  }
  absl::StatusOr<autoscaler::GroupPriorities> priorities =
      autoscaler::ReadGroupPriorities(state, PrioritiesNamespace(settings, state.objects));
  if (!priorities.ok()) return priorities.status();
  Warn(priorities->warnings);
  options.scale_up.group_priorities = std::move(priorities->by_group);
  return options;
}

std::string PrioritiesNamespace(const Settings& settings, const kube::Objects& objects) {
  const std::string& usual = settings.loop.config_namespace;
  if (!settings.names_namespace) return usual;
  const auto is_in = [&](const std::string& scope) {
    return absl::c_any_of(objects.config_maps, [&](const kube::ConfigMap& map) {
      return map.meta.namespace_name == scope;
    });
  };
  return is_in(usual) && !is_in(settings.default_namespace) ? usual : settings.default_namespace;
}

}  // namespace plimsoll::cli

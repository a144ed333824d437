#include "cmd/loop/provider.h"

#include "cloudprovider/clusterapi/clusterapi.h"
#include "kube/client/kubeconfig.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace plimsoll::cli {
namespace {

kube::ClientOptions ManagementClient(const Settings& settings) {
  kube::ClientOptions workload = settings.client;
  workload.like_kubectl = settings.command != kRun;
  return clusterapi::ManagementClient(workload, settings.cloud_config,
                                      settings.cluster_api.cloud_config_authoritative);
}

}  // namespace

absl::StatusOr<std::unique_ptr<cloudprovider::CloudProvider>> Connect(const Settings& settings) {
  if (!settings.NamesProvider()) return nullptr;
  if (settings.cluster_api.chosen)
    return clusterapi::Connect(ManagementClient(settings), settings.cluster_api.discovery);
  const auto config = cloudprovider::LoadPluginConfig(settings.cloud_config);
  if (!config.ok()) return config.status();
  return cloudprovider::ConnectToPlugin(*config);
}

absl::StatusOr<std::string> ProviderAddress(const Settings& settings) {
  if (settings.cluster_api.chosen) {
    const auto config =
        kube::LoadConfig(ManagementClient(settings), kube::Environment::OfProcess());
    if (!config.ok()) return config.status();
    return config->cluster.server.ToString();
  }
  const auto config = cloudprovider::LoadPluginConfig(settings.cloud_config);
  if (!config.ok()) return config.status();
  return config->address;
}

}  // namespace plimsoll::cli

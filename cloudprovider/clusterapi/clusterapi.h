// Cluster API as a provider: MachineDeployments, MachineSets and MachinePools are its node groups.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/client/client.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::clusterapi {

inline constexpr char kStandardGroup[] = "cluster.x-k8s.io";

// One --node-group-auto-discovery. What is empty matches all.
struct DiscoverySpec {
  std::string namespace_name;
  std::string cluster_name;
  kube::Labels labels;
};

struct Options {
  std::vector<DiscoverySpec> discovery;  // A group must match any one. None means every group.
  std::string api_group = kStandardGroup;
  std::string api_version;  // Empty means the server's preferred one.
  std::string default_arch = "amd64";
};

// Starts to watch the management cluster.
std::unique_ptr<cloudprovider::CloudProvider> MakeProvider(std::unique_ptr<kube::Client> management,
                                                           Options options);

// Reads "clusterapi:namespace=N,clusterName=C,LABEL=VALUE".
absl::StatusOr<DiscoverySpec> ParseDiscoverySpec(const std::string& text);

// The management cluster is that of --cloud-config, else the workload cluster, unless
// --clusterapi-cloud-config-authoritative makes it the one that the program runs in.
kube::ClientOptions ManagementClient(kube::ClientOptions workload, const std::string& cloud_config,
                                     bool authoritative);

// With the values of --node-group-auto-discovery, and Cluster Autoscaler's CAPI_ variables. Every
// failure is InvalidArgument.
absl::StatusOr<std::unique_ptr<cloudprovider::CloudProvider>> Connect(
    const kube::ClientOptions& management, const std::vector<std::string>& discovery);

}  // namespace plimsoll::clusterapi

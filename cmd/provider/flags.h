#pragma once

#include <map>
#include <string>
#include <vector>

#include "cloudprovider/simulated/simulated_cloud.h"
#include "cmd/provider/image.h"
#include "plimsoll/cloudprovider/plugin_server.h"

namespace plimsoll::provider {

enum ExitCode : int { kDone = 0, kCannotListen = 1, kBadInput = 2 };

struct GroupFlags : cloudprovider::GroupHabits {
  bool stock_out = false;
  bool silent_stock_out = false;
};

struct Flags {
  // The answer to --help or --version. If there is one, nothing is to be served.
  std::string answer;
  std::vector<std::string> files;
  std::string kubeconfig;
  bool cluster_api = false;  // Serve that, and not the simulated cloud.
  std::string cloud_config;
  bool cloud_config_authoritative = false;
  std::vector<std::string> discovery;
  cloudprovider::PluginServerOptions server;
  cloudprovider::SimulatedCloudOptions cloud;
  Image image;
  // For the groups that these name.
  std::map<std::string, GroupFlags> groups;
};

// Reads the words after the program's name.
absl::StatusOr<Flags> ParseFlags(const std::vector<std::string>& words);

}  // namespace plimsoll::provider

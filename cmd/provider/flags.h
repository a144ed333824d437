#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "cloudprovider/simulated/simulated_cloud.h"
#include "cmd/provider/image.h"
#include "plimsoll/cloudprovider/plugin_server.h"

namespace plimsoll::provider {

enum ExitCode : int { kDone = 0, kCannotListen = 1, kBadInput = 2 };

struct GroupFlags {
  cloudprovider::GroupHabits habits;
  bool stock_out = false;
  bool silent_stock_out = false;
};

struct Flags {
  std::vector<std::string> files;
  std::string kubeconfig;
  cloudprovider::PluginServerOptions server;
  cloudprovider::SimulatedCloudOptions cloud;
  Image image;
  // For the groups that these name.
  std::map<std::string, GroupFlags> groups;
};

// The flags, or the code to exit with once help, the version or an error has been printed.
std::variant<Flags, ExitCode> ParseFlags(int argc, char** argv);

}  // namespace plimsoll::provider

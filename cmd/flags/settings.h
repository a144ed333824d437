#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/live/service.h"

namespace plimsoll::cli {

// Each is a bit, so that a flag can name the commands that it bears on.
enum Command : uint8_t {
  kQuota = 1,
  kPlan = 2,
  kExplain = 4,
  kSimulate = 8,
  kRun = 16,
  kCheckProvider = 32
};

enum class Format : uint8_t { kTable, kJson, kYaml };

// What the command line asks for.
struct Settings {
  // Whether quota, plan or explain reads an API server.
  bool ReadsLiveCluster() const {
    return files.empty() || !client.kubeconfig.empty() || !client.context.empty() ||
           !client.server.empty();
  }

  // Whether the node groups are those of a plugin, or of Cluster API.
  bool NamesProvider() const { return cluster_api.chosen || !cloud_config.empty(); }

  Command command = kPlan;
  std::string target;               // For explain: a pod or a workload, as it was typed,
  std::string node;                 // or else this.
  std::vector<std::string> quotas;  // For quota. Empty means all.
  // Of the objects and arguments that name none.
  std::string default_namespace = "default";
  bool names_namespace = false;  // --namespace was given.

  std::vector<std::string> files;
  std::vector<std::string> prices;  // CSV files.
  std::string cloud_config;
  struct {
    bool chosen = false;
    std::vector<std::string> discovery;
    bool cloud_config_authoritative = false;
  } cluster_api;
  bool has_provider = false;  // The program has one of its own.
  Format format = Format::kTable;
  bool apply = false;
  std::string ledger;                // For --apply. Empty means the default path.
  std::optional<absl::Time> now;     // Stands in for the present.
  std::string report;                // For simulate: where to write the page.
  std::vector<std::string> compare;  // For simulate: files to lay over the input for a second run.

  // For check-provider.
  absl::Duration read_timeout;
  std::string exercise_group;
  absl::Duration exercise_timeout;

  kube::ClientOptions client;
  autoscaler::ServiceOptions service;
  int32_t verbosity = 0;
  bool logs_json = false;

  autoscaler::LoopOptions loop;
  std::vector<std::string> decision_flags;  // Those that were given, each as "--name=value".
};

}  // namespace plimsoll::cli

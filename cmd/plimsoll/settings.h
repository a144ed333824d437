#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/options.h"

namespace plimsoll::cli {

// Each is a bit, so that a flag can name the commands that it bears on.
enum Command : uint8_t { kQuota = 1, kPlan = 2, kExplain = 4 };

enum class Format : uint8_t { kTable, kJson, kYaml };

// What the command line asks for.
struct Settings {
  Command command = kPlan;
  std::string pod;   // For explain: NAMESPACE/NAME,
  std::string node;  // or else this.

  std::vector<std::string> files;
  std::string cloud_config;
  std::string gpu_label;
  std::string config_namespace;
  Format format = Format::kTable;
  bool apply = false;

  bool scale_from_unschedulable = false;
  autoscaler::PlanOptions plan;
};

}  // namespace plimsoll::cli

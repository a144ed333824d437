find_package(nlohmann_json REQUIRED)

plimsoll_library(control
  SOURCES census.cc downsizer.cc drainer.cc evictor.cc gate.cc guards.cc inventory.cc janitor.cc
          journal.cc landing.cc ledger.cc loop.cc replacer.cc soft_taints.cc standing.cc summary.cc
          turn.cc upsizer.cc
  PUBLIC plimsoll::autoscaler plimsoll::cloud_interface
  PRIVATE plimsoll::groups plimsoll::priorities plimsoll::provider_groups plimsoll::scheduling
          absl::flat_hash_map absl::flat_hash_set absl::str_format nlohmann_json::nlohmann_json)

find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

plimsoll_library(quota_status
  SOURCES live/quota_queue.cc live/quota_status.cc live/quota_usage.cc live/quota_wire.cc
  PUBLIC plimsoll::autoscaler plimsoll::client
  PRIVATE absl::flat_hash_map absl::flat_hash_set nlohmann_json::nlohmann_json spdlog::spdlog)

plimsoll_library(quota_status PART_OF loop
  PUBLIC plimsoll::client plimsoll::control absl::node_hash_map
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

plimsoll_library(simulation
  PUBLIC plimsoll::control plimsoll::manifest plimsoll::simulated_cloud absl::node_hash_map)

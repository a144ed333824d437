plimsoll_library(simulated_cloud PUBLIC plimsoll::cloud_interface absl::flat_hash_map)

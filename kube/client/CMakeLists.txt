plimsoll_library(client PART_OF loop
  PUBLIC plimsoll::manifest absl::flat_hash_map simdjson::simdjson
  PRIVATE absl::cleanup absl::synchronization CURL::libcurl nlohmann_json::nlohmann_json
          yaml-cpp::yaml-cpp)

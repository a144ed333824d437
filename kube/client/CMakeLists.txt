plimsoll_library(client PART_OF loop
  PUBLIC plimsoll::manifest
  PRIVATE absl::cleanup absl::synchronization CURL::libcurl nlohmann_json::nlohmann_json)

find_package(CURL 7.77 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

plimsoll_library(client
  SOURCES client.cc connection.cc credentials.cc exec_plugin.cc kubeconfig.cc
          kubeconfig_entry.cc url.cc watch.cc watch_reader.cc
          collections.cc lease.cc mirror.cc quota_crd.cc quota_feed.cc read_cluster.cc update.cc
  PUBLIC plimsoll::manifest absl::flat_hash_map simdjson::simdjson
  PRIVATE absl::cleanup absl::synchronization CURL::libcurl nlohmann_json::nlohmann_json
          yaml-cpp::yaml-cpp)

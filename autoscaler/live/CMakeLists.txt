find_package(civetweb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)

plimsoll_library(reporter
  SOURCES event_queue.cc event_sender.cc http_server.cc log.cc metrics.cc
          reporter.cc status_text.cc status_writer.cc
  PUBLIC plimsoll::client plimsoll::control plimsoll::quota_status absl::flat_hash_map
  PRIVATE absl::hash civetweb::civetweb nlohmann_json::nlohmann_json prometheus-cpp::core
          spdlog::spdlog yaml-cpp::yaml-cpp)

plimsoll_library(quota_status
  SOURCES quota_queue.cc quota_status.cc quota_usage.cc quota_wire.cc
  PUBLIC plimsoll::client plimsoll::control absl::flat_hash_map absl::node_hash_map
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

plimsoll_library(live
  SOURCES api_cluster.cc service.cc
  PUBLIC plimsoll::client plimsoll::control plimsoll::quota_status plimsoll::reporter
  PRIVATE nlohmann_json::nlohmann_json)

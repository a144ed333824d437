find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PLIMSOLL_MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)

plimsoll_library(reporter
  SOURCES event_queue.cc event_sender.cc http_server.cc log.cc metrics.cc
          reporter.cc status_text.cc status_writer.cc
  PUBLIC plimsoll::client plimsoll::control plimsoll::quota_status absl::flat_hash_map
  PRIVATE absl::hash nlohmann_json::nlohmann_json PkgConfig::PLIMSOLL_MICROHTTPD
          prometheus-cpp::core spdlog::spdlog yaml-cpp::yaml-cpp)

plimsoll_library(quota_status
  SOURCES quota_audit.cc quota_queue.cc quota_status.cc quota_usage.cc quota_wire.cc
  PUBLIC plimsoll::client plimsoll::control absl::flat_hash_map absl::node_hash_map
  PRIVATE plimsoll::groups nlohmann_json::nlohmann_json spdlog::spdlog)

plimsoll_library(live
  SOURCES api_cluster.cc service.cc
  PUBLIC plimsoll::client plimsoll::control plimsoll::quota_status plimsoll::reporter
  PRIVATE nlohmann_json::nlohmann_json)

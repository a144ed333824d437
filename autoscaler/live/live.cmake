find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

plimsoll_library(live
  SOURCES live/api_cluster.cc live/service.cc
  PUBLIC plimsoll::client plimsoll::control plimsoll::quota_status plimsoll::reporter
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

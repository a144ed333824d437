find_package(civetweb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

plimsoll_library(reporter
  SOURCES live/event_queue.cc live/event_sender.cc live/http_server.cc live/log.cc live/metrics.cc
          live/reporter.cc live/status_text.cc live/status_writer.cc
  PUBLIC plimsoll::autoscaler plimsoll::client absl::flat_hash_map absl::synchronization
  PRIVATE civetweb::civetweb nlohmann_json::nlohmann_json prometheus-cpp::core spdlog::spdlog
          $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

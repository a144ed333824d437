find_package(civetweb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

plimsoll_test(reporter
  SOURCES policy_test.cc reporter_test.cc
  LIBRARIES plimsoll::reporter civetweb::civetweb nlohmann_json::nlohmann_json spdlog::spdlog
            yaml-cpp::yaml-cpp)

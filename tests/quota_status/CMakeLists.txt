plimsoll_test(quota_status
  SOURCES quota_status_test.cc
  LIBRARIES plimsoll::quota_status nlohmann_json::nlohmann_json spdlog::spdlog)

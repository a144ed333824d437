plimsoll_test(reporter
  SOURCES http_get.cc http_server_test.cc missing_rules_test.cc nominator_test.cc policy_test.cc
          reporter_test.cc
  LIBRARIES plimsoll::live CURL::libcurl nlohmann_json::nlohmann_json spdlog::spdlog)

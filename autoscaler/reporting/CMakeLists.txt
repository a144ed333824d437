plimsoll_library(reporter PART_OF loop
  PUBLIC plimsoll::quota_status
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::PLIMSOLL_MICROHTTPD prometheus-cpp::core
          PkgConfig::PLIMSOLL_RE2 spdlog::spdlog)

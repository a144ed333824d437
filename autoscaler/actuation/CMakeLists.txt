find_package(nlohmann_json REQUIRED)

plimsoll_library(actuation
  SOURCES hard_limit_check.cc ledger.cc ledger_file.cc ledger_memory.cc ledger_store.cc
          memory_keeper.cc provider_session.cc resizer.cc resizer_evidence.cc steady_clock.cc
  PUBLIC plimsoll::group_registry
  PRIVATE absl::cleanup nlohmann_json::nlohmann_json ZLIB::ZLIB)

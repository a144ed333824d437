plimsoll_test(control
  SOURCES idle_test.cc ledger_test.cc loop_test.cc rig.cc thrash_guard_test.cc
  LIBRARIES plimsoll::control plimsoll::simulated_cloud plimsoll_story nlohmann_json::nlohmann_json)

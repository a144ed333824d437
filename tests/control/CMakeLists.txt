find_package(nlohmann_json REQUIRED)

plimsoll_test(control
  SOURCES guards_test.cc ledger_test.cc loop_test.cc rig.cc
  LIBRARIES plimsoll::control plimsoll::simulated_cloud plimsoll_story nlohmann_json::nlohmann_json)

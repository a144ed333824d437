plimsoll_library(simulation_support
  SOURCES checker.cc random_world.cc world.cc
  PUBLIC plimsoll::simulation
  PRIVATE plimsoll::test_support)

plimsoll_test(simulation
  SOURCES limits_test.cc safety_test.cc scenario_test.cc
  LIBRARIES plimsoll::simulation_support)

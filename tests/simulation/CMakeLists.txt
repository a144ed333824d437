plimsoll_library(simulation_support
  SOURCES checker.cc foresight.cc limits_checker.cc progress_checker.cc random_habits.cc
          harm_checker.cc policy_checker.cc quiet_checker.cc random_batch.cc random_policies.cc
          random_world.cc trace.cc world.cc
  PUBLIC plimsoll::simulation
  PRIVATE plimsoll::test_support)

plimsoll_test(simulation
  SOURCES batch_test.cc disruption_test.cc habits_test.cc limits_test.cc policy_test.cc
          safety_test.cc scenario_test.cc steering_test.cc
  LIBRARIES plimsoll::simulation_support)

plimsoll_library(test_support
  SOURCES plan_checker.cc plans.cc random_cluster.cc reference_scheduler.cc reference_volumes.cc
          removal_checker.cc
  PUBLIC plimsoll::autoscaler
  PRIVATE absl::algorithm_container absl::strings)

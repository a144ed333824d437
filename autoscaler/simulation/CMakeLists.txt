plimsoll_library(simulation
  SOURCES binder.cc budget_keeper.cc controllers.cc daemons.cc faulty_cloud.cc faulty_cluster.cc
          fleet.cc memory_cluster.cc pod_copy.cc pod_table.cc preemption.cc recorder.cc scenario_check.cc
          simulation.cc
  PUBLIC plimsoll::control plimsoll::groups plimsoll::manifest plimsoll::simulated_cloud
         absl::flat_hash_map absl::node_hash_map
  PRIVATE plimsoll::scheduling)

if(PLIMSOLL_BUILD_PROGRAMS)
  find_package(ZLIB REQUIRED)
endif()
add_subdirectory(groups)

plimsoll_library(scheduling PART_OF autoscaler
  SOURCES scheduling/daemons.cc scheduling/draft.cc scheduling/filters.cc scheduling/node_classes.cc
          scheduling/pod_sorting.cc scheduling/reorder.cc scheduling/requests.cc
          scheduling/room_table.cc scheduling/scan.cc scheduling/scheduler.cc
          scheduling/shape_compiler.cc scheduling/shape_index.cc scheduling/snapshot.cc
          scheduling/topology.cc scheduling/volumes.cc scheduling/wording.cc
          scheduling/common_template.cc scheduling/default_spread.cc scheduling/recreated_pods.cc
  PUBLIC plimsoll::kube absl::flat_hash_map absl::hash absl::inlined_vector absl::span
  PRIVATE absl::flat_hash_set absl::strings hwy::hwy)
# A fused multiply-add rounds differently, and a plan must not depend on the processor.
target_compile_options(plimsoll_scheduling PRIVATE -ffp-contract=off)

plimsoll_library(packing PART_OF autoscaler
  SOURCES scaleup/knapsack.cc scaleup/packing_lp.cc
  PRIVATE PkgConfig::PLIMSOLL_CLP)

plimsoll_library(autoscaler PART_OF autoscaler
  SOURCES desk.cc explain_pod.cc mended.cc planner.cc
          scene/limits.cc scene/prices.cc scene/scene.cc scene/templates.cc
          scaledown/budgets.cc scaledown/consolidate.cc scaledown/covers.cc scaledown/dependents.cc
          scaledown/drain_replay.cc scaledown/local_volumes.cc
          scaledown/drain_rules.cc scaledown/mover.cc scaledown/recheck.cc scaledown/savings.cc
          scaledown/shrink.cc scaledown/utilization.cc
          scaleup/colocation.cc scaleup/preemption.cc
          scaleup/auction.cc scaleup/expanders.cc scaleup/filler.cc scaleup/market.cc
          scaleup/open_nodes.cc scaleup/pass.cc scaleup/reasons.cc scaleup/scale_up.cc
          scaleup/price_bound.cc scaleup/search.cc scaleup/similar.cc scaleup/trial.cc scaleup/veto.cc
  PUBLIC plimsoll::kube plimsoll::quota
  PRIVATE plimsoll::groups plimsoll::packing plimsoll::scheduling absl::flat_hash_map
          absl::flat_hash_set absl::str_format)

if(PLIMSOLL_BUILD_PROGRAMS)
  add_subdirectory(actuation)
  add_subdirectory(control)
  add_subdirectory(simulation)
  add_subdirectory(live)
endif()

plimsoll_library(groups PART_OF autoscaler
  SOURCES cluster_index.cc learn_labels.cc learn_machine_types.cc learn_template.cc
          machine_choices.cc node_predictor.cc node_state.cc node_template.cc node_traits.cc
          price_scale.cc quota_warnings.cc sources.cc unsure_labels.cc usage.cc variant_forecast.cc
          variants.cc zone_rotation.cc
  PUBLIC plimsoll::kube plimsoll::quota absl::flat_hash_map absl::flat_hash_set absl::statusor
         absl::time
  PRIVATE absl::algorithm_container absl::strings)
target_include_directories(plimsoll_groups PUBLIC
                           "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/autoscaler/include>")

if(NOT PLIMSOLL_BUILD_PROGRAMS)
  return()
endif()

plimsoll_library(group_registry
  SOURCES former_members.cc group_registry.cc group_standing.cc health.cc instance_id.cc
          instance_tracker.cc provider_cache.cc provider_join.cc provider_reading.cc
  PUBLIC plimsoll::autoscaler plimsoll::cloud_interface plimsoll::groups absl::flat_hash_map
         absl::flat_hash_set
  PRIVATE plimsoll::scheduling ZLIB::ZLIB)

pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
plimsoll_library(priorities
  SOURCES priorities.cc
  PUBLIC plimsoll::groups
  PRIVATE PkgConfig::RE2 yaml-cpp::yaml-cpp)

plimsoll_library(groups PART_OF autoscaler
  PUBLIC plimsoll::devices plimsoll::quota absl::flat_hash_map absl::flat_hash_set absl::algorithm_container)
target_include_directories(plimsoll_groups PUBLIC
                           "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/autoscaler/include>")

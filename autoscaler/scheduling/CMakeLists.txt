plimsoll_library(scheduling PART_OF autoscaler
  PUBLIC plimsoll::devices absl::flat_hash_map absl::hash absl::inlined_vector
  PRIVATE absl::flat_hash_set hwy::hwy)
# A fused multiply-add rounds differently, and a plan must not depend on the processor.
target_compile_options(plimsoll_scheduling PRIVATE -ffp-contract=off)

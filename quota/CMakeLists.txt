plimsoll_library(quota PART_OF quota
  PUBLIC plimsoll::kube
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::inlined_vector
          absl::hash absl::int128 absl::strings)

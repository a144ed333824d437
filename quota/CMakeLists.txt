plimsoll_library(quota PART_OF quota
  SOURCES accounts.cc amount.cc books.cc census.cc filter.cc footprint.cc limit.cc meters.cc
          status.cc symbol.cc tracker.cc
  PUBLIC plimsoll::kube
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::inlined_vector
          absl::hash absl::int128 absl::strings)

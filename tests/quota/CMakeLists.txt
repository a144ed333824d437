plimsoll_test(quota
  SOURCES property_test.cc tracker_test.cc
  LIBRARIES plimsoll::quota absl::flat_hash_map)

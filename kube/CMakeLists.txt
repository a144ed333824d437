plimsoll_library(kube PART_OF quota
  PUBLIC plimsoll::base absl::flat_hash_map absl::inlined_vector absl::int128
  PRIVATE absl::flat_hash_set absl::hash absl::str_format)

if(cloudprovider IN_LIST PLIMSOLL_BUILT)
  add_subdirectory(document)
endif()
if(autoscaler IN_LIST PLIMSOLL_BUILT)
  add_subdirectory(devices)
endif()
if(loop IN_LIST PLIMSOLL_BUILT)
  add_subdirectory(manifest)
  add_subdirectory(client)
endif()

plimsoll_library(kube PART_OF quota
  SOURCES closest_name.cc cores.cc duration.cc node_group_manifest.cc parallel.cc pod_bytes.cc quantity.cc
          resource_hint.cc selector.cc small_file.cc text.cc workload_pods.cc
  PUBLIC absl::function_ref absl::int128 absl::span absl::status absl::statusor absl::strings
         absl::time
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format Threads::Threads)

if(PLIMSOLL_BUILD_PROGRAMS)
  add_subdirectory(manifest)
  add_subdirectory(client)
endif()

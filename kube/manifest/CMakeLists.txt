plimsoll_library(manifest PART_OF loop
  PUBLIC plimsoll::document
  PRIVATE absl::cleanup absl::flat_hash_set absl::str_format libcsv::libcsv)

plimsoll_library(devices PART_OF autoscaler
  PUBLIC plimsoll::kube absl::flat_hash_set
  PRIVATE absl::hash PkgConfig::PLIMSOLL_RE2)

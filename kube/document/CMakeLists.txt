# YAML and JSON text as Fields. A plugin's client reads its config file with it.
plimsoll_library(document PART_OF cloudprovider
  PUBLIC plimsoll::kube absl::flat_hash_map simdjson::simdjson
  PRIVATE absl::cleanup absl::str_format PkgConfig::PLIMSOLL_LIBYAML)

plimsoll_library(actuation PART_OF loop
  PUBLIC plimsoll::autoscaler plimsoll::group_registry
  PRIVATE absl::cleanup absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)

plimsoll_library(control PART_OF loop
  PUBLIC plimsoll::actuation
  PRIVATE absl::cleanup PkgConfig::PLIMSOLL_RE2 yaml-cpp::yaml-cpp)

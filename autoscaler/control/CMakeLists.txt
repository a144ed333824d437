plimsoll_library(control PART_OF loop
  PUBLIC plimsoll::actuation
  PRIVATE plimsoll::document absl::cleanup PkgConfig::PLIMSOLL_RE2)

plimsoll_library(scaleup PART_OF autoscaler
  PUBLIC plimsoll::model
  PRIVATE absl::str_format)

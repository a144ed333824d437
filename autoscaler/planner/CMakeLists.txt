plimsoll_library(autoscaler PART_OF autoscaler
  PUBLIC plimsoll::scaledown
  PRIVATE plimsoll::scaleup absl::str_format)

plimsoll_library(scaledown PART_OF autoscaler PUBLIC plimsoll::model PRIVATE absl::str_format)

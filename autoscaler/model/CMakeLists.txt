plimsoll_library(model PART_OF autoscaler PUBLIC plimsoll::policy plimsoll::scheduling)

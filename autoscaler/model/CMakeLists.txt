plimsoll_library(model PART_OF autoscaler PUBLIC plimsoll::groups plimsoll::scheduling)

plimsoll_library(policy PART_OF autoscaler PUBLIC plimsoll::groups)

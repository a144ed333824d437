plimsoll_test(planner SOURCES story.cc scale_up_test.cc LIBRARIES plimsoll::autoscaler)

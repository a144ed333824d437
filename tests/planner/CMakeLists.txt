plimsoll_test(planner
  SOURCES story.cc best_saving_test.cc replace_test.cc scale_down_test.cc scale_up_test.cc
  LIBRARIES plimsoll::autoscaler plimsoll::test_support absl::strings)

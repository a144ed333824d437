plimsoll_test(scheduling
  SOURCES filter_property_test.cc plan_property_test.cc shrink_property_test.cc stories_test.cc
  LIBRARIES plimsoll::manifest plimsoll::scheduling plimsoll::test_support absl::strings)

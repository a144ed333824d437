add_library(plimsoll_story STATIC story.cc)
plimsoll_configure(plimsoll_story)
target_compile_options(plimsoll_story PRIVATE -O0)
target_link_libraries(plimsoll_story PUBLIC plimsoll::autoscaler plimsoll::test_support)

plimsoll_test(planner
  SOURCES best_saving_test.cc hand_made_test.cc many_quotas_test.cc price_bound_test.cc
          repack_test.cc replace_test.cc scale_down_test.cc scale_up_test.cc session_test.cc
          variant_property_test.cc variant_test.cc
  LIBRARIES plimsoll_story plimsoll::autoscaler plimsoll::groups plimsoll::test_support absl::strings)

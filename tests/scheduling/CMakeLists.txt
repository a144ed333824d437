plimsoll_test(scheduling
  SOURCES dependents_test.cc filter_property_test.cc plan_property_test.cc scan_property_test.cc
          shrink_property_test.cc stories_test.cc
  LIBRARIES plimsoll::manifest plimsoll::scaledown plimsoll::scheduling plimsoll::test_support
            absl::cleanup absl::strings hwy::hwy)
target_compile_options(scheduling_test PRIVATE -ffp-contract=off)

plimsoll_test(groups
  SOURCES groups_test.cc predictor_test.cc quota_warnings_test.cc
  LIBRARIES plimsoll::groups)

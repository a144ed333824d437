plimsoll_test(groups SOURCES groups_test.cc LIBRARIES plimsoll::groups)

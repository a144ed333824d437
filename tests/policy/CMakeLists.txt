plimsoll_test(policy SOURCES windows_test.cc LIBRARIES plimsoll::policy)

plimsoll_test(kube
  SOURCES cel_test.cc errors_test.cc input_test.cc limits_test.cc near_miss_test.cc
          objects_test.cc node_group_files_test.cc price_csv_test.cc values_test.cc workloads_test.cc
  LIBRARIES plimsoll::devices plimsoll::manifest simdjson::simdjson)

plimsoll_test(client
  SOURCES config_test.cc http_test.cc cluster_cache_test.cc proxy_test.cc quota_test.cc
          store_test.cc watch_test.cc
  LIBRARIES plimsoll::client)

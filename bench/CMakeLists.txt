find_package(benchmark REQUIRED)

plimsoll_program(plimsoll-bench
  SOURCES main.cc tracker_bench.cc
  LIBRARIES plimsoll::autoscaler plimsoll::groups plimsoll::manifest plimsoll::quota
            benchmark::benchmark)

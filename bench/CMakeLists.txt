find_package(benchmark REQUIRED)

plimsoll_program(plimsoll-bench
  SOURCES dump_bench.cc main.cc peak_memory.cc tracker_bench.cc
  LIBRARIES plimsoll::autoscaler plimsoll::groups plimsoll::manifest plimsoll::quota
            benchmark::benchmark simdjson::simdjson)

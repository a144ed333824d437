find_package(benchmark REQUIRED)

plimsoll_program(plimsoll-bench
  SOURCES cycle_bench.cc dump_bench.cc main.cc peak_memory.cc tracker_bench.cc
  LIBRARIES plimsoll::autoscaler plimsoll::groups plimsoll::manifest plimsoll::quota
            plimsoll::client plimsoll::control
            benchmark::benchmark simdjson::simdjson)

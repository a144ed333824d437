find_package(benchmark REQUIRED)

plimsoll_program(plimsoll-bench
  SOURCES tracker_bench.cc
  LIBRARIES plimsoll::quota benchmark::benchmark_main)

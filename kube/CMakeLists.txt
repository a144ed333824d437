find_package(Threads REQUIRED)

plimsoll_library(kube
  SOURCES duration.cc parallel.cc quantity.cc selector.cc text.cc
  PUBLIC absl::function_ref absl::int128 absl::span absl::status absl::statusor absl::strings
         absl::time
  PRIVATE absl::str_format Threads::Threads)

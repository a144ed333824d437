plimsoll_library(base PART_OF quota
  PUBLIC absl::function_ref absl::span absl::status absl::statusor absl::strings
         absl::synchronization absl::time
  PRIVATE absl::cleanup absl::str_format Threads::Threads)

plimsoll_library(terminal PART_OF loop PUBLIC plimsoll::kube PRIVATE absl::str_format)

plimsoll_library(terminal PART_OF loop PUBLIC plimsoll::kube
  PRIVATE absl::str_format nlohmann_json::nlohmann_json PkgConfig::PLIMSOLL_RE2)
# Every byte of the output passes through its loops.
set_source_files_properties(text.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

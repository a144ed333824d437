plimsoll_library(groups
  SOURCES node_state.cc node_template.cc sources.cc usage.cc
  PUBLIC plimsoll::kube plimsoll::quota absl::statusor absl::time
  PRIVATE absl::flat_hash_map absl::strings)
target_include_directories(plimsoll_groups PUBLIC
                           "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/autoscaler/include>")

plimsoll_library(provider_groups
  SOURCES apply.cc provider_groups.cc provider_join.cc provider_reading.cc
  PUBLIC plimsoll::cloud_interface plimsoll::groups
  PRIVATE absl::flat_hash_map absl::flat_hash_set)

find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
find_package(yaml-cpp REQUIRED)
plimsoll_library(priorities
  SOURCES priorities.cc
  PUBLIC plimsoll::groups
  # The target gained its namespace in yaml-cpp 0.8.
  PRIVATE PkgConfig::RE2 $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

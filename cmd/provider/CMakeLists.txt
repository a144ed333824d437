find_package(CLI11 REQUIRED)

plimsoll_program(plimsoll-provider
  SOURCES flags.cc load_cloud.cc main.cc
  LIBRARIES plimsoll::cloudprovider plimsoll::groups plimsoll::manifest plimsoll::simulated_cloud
            plimsoll_health_descriptor CLI11::CLI11)
set_source_files_properties(flags.cc PROPERTIES
  COMPILE_DEFINITIONS PLIMSOLL_VERSION="${PROJECT_VERSION}"
  # It runs once, and CLI11 is slow to optimise.
  COMPILE_OPTIONS -O0)

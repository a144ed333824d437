plimsoll_program(plimsoll-provider
  LIBRARIES plimsoll::client plimsoll::cloudprovider plimsoll::groups plimsoll::simulated_cloud
            plimsoll_health_descriptor CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(flags.cc PROPERTIES
  COMPILE_DEFINITIONS PLIMSOLL_VERSION="${PROJECT_VERSION}"
  # It runs once, and CLI11 is slow to optimise.
  COMPILE_OPTIONS -O0)

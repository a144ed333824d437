plimsoll_library(clusterapi PART_OF loop
  PUBLIC plimsoll::client plimsoll::cloud_interface
  PRIVATE nlohmann_json::nlohmann_json)

plimsoll_library(loop PART_OF loop
  PUBLIC plimsoll::autoscaler plimsoll::cloudprovider
  PRIVATE plimsoll::clusterapi plimsoll::flags spdlog::spdlog)

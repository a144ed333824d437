plimsoll_library(loop PART_OF loop
  PUBLIC plimsoll::autoscaler plimsoll::cloudprovider
  PRIVATE plimsoll::flags spdlog::spdlog)

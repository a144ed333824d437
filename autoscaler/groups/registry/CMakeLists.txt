plimsoll_library(group_registry PART_OF loop
  PUBLIC plimsoll::cloud_interface plimsoll::groups
  PRIVATE ZLIB::ZLIB)

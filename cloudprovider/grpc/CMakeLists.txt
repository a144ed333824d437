plimsoll_library(cloudprovider PART_OF cloudprovider
  PUBLIC plimsoll::cloud_interface
  PRIVATE plimsoll::document plimsoll::proto gRPC::grpc++_reflection)

plimsoll_library(cloudprovider PART_OF cloudprovider
  PUBLIC plimsoll::cloud_interface
  PRIVATE plimsoll::proto gRPC::grpc++_reflection yaml-cpp::yaml-cpp)

plimsoll_library(control
  SOURCES downsizer.cc drainer.cc evictor.cc growth.cc guards.cc instance_cleaner.cc landing.cc
          loop.cc replacer.cc soft_taints.cc summary.cc turn.cc upsizer.cc
  PUBLIC plimsoll::actuation plimsoll::autoscaler plimsoll::cloud_interface
  PRIVATE plimsoll::groups plimsoll::priorities plimsoll::scheduling
          absl::flat_hash_map absl::flat_hash_set absl::str_format)

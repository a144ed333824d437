plimsoll_library(control
  SOURCES backoffs.cc displaced_pods.cc disruption_guard.cc drain_review.cc room_reservation.cc
          downsizer.cc drainer.cc evictor.cc growth.cc guards.cc instance_cleaner.cc landing.cc
          loop.cc replacer.cc soft_taints.cc summary.cc turn.cc upsizer.cc
  PUBLIC plimsoll::actuation plimsoll::autoscaler plimsoll::cloud_interface
  PRIVATE plimsoll::groups plimsoll::priorities plimsoll::scheduling
          absl::flat_hash_map absl::flat_hash_set absl::str_format)

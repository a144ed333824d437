#pragma once

#include "autoscaler/actuation/options.h"
#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

inline RegistryOptions RegistryOptionsFor(const LoopOptions& options, int concurrent_reads = 1) {
  const ScaleDownOptions& down = options.plan.scale_down;
  return {.provider = {.defaults = {.utilization_threshold = down.utilization_threshold,
                                    .gpu_utilization_threshold = down.gpu_utilization_threshold,
                                    .unneeded_time = options.disruption.unneeded_time,
                                    .unready_time = options.disruption.unready_time,
                                    .max_provision_time = options.health.max_provision_time,
                                    .ignore_daemon_set_utilization =
                                        down.ignore_daemon_set_utilization},
                       .gpu_label = options.gpu_label,
                       .concurrent_reads = concurrent_reads},
          .templates =
              TemplateOptionsFor(options.plan, options.gpu_label, options.scale_from_unschedulable),
          .health = options.health};
}

}  // namespace plimsoll::autoscaler

#pragma once

#include <string>
#include <utility>

#include "autoscaler/actuation/cluster.h"

namespace plimsoll::autoscaler {

inline Event EventOn(const char* kind, const kube::ObjectMeta& meta, const char* reason,
                     std::string message, bool warning = false) {
  return {kind, meta.namespace_name, meta.name, meta.uid, reason, std::move(message), warning};
}

inline Event Logged(Event event) {
  event.always_logged = true;
  return event;
}

}  // namespace plimsoll::autoscaler

// How each cloud spells the ID of a machine.
#pragma once

#include <string>
#include <string_view>

namespace plimsoll::autoscaler {

// The same text for every spelling of one machine's ID, as an instance or as a Node's provider ID.
std::string CanonicalId(std::string_view id);

// What a plugin that lists bare IDs would call the machine, or empty if that would be ambiguous.
std::string BareId(std::string_view provider_id);

// Whether it is empty or only a prefix, as for a machine that the cloud has not named yet.
inline bool IsNameless(std::string_view id) { return id.empty() || id.ends_with('/'); }

// Whether it stands for a unit of an AWS group's target that has no machine. Such IDs are reused.
inline bool IsPlaceholder(std::string_view id) {
  return id.find("/i-placeholder") != std::string_view::npos;
}

}  // namespace plimsoll::autoscaler

#include "autoscaler/groups/registry/instance_id.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

std::string LastSegment(const std::string& id) { return id.substr(id.rfind('/') + 1); }

}  // namespace

std::string CanonicalId(std::string_view id) {
  // Azure's resource groups come in either case, and so do the UUIDs of several other clouds.
  std::string text = absl::AsciiStrToLower(ToAbsl(id));
  // Their machines' IDs are unique alone, and the zone or region before them comes and goes.
  for (const char* scheme : {"aws://", "openstack://"}) {
    if (text.starts_with(scheme)) return scheme + LastSegment(text);
  }
  if (text.starts_with("/subscriptions/")) return "azure://" + text;
  constexpr std::string_view kProjects = "/projects/";
  if (const size_t at = text.find(kProjects);
      at != std::string::npos && text.find("googleapis.com/") < at) {
    return "gce://" + absl::StrReplaceAll(text.substr(at + kProjects.size()),
                                          {{"/zones/", "/"}, {"/instances/", "/"}});
  }
  return text;
}

std::string BareId(std::string_view provider_id) {
  const std::string id = CanonicalId(provider_id);
  // Every scale set numbers its machines from 0.
  return id.starts_with("azure:") ? "" : LastSegment(id);
}

}  // namespace plimsoll::autoscaler

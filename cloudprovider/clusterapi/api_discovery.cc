#include "cloudprovider/clusterapi/api_discovery.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::clusterapi {
namespace {

using nlohmann::json;

// An empty object for a path that is not served.
absl::StatusOr<json> Get(kube::Client& client, const std::string& path) {
  const absl::StatusOr<std::string> body = client.Send({.path = path});
  if (absl::IsNotFound(body.status())) return json::object();
  if (!body.ok()) return body.status();
  return json::parse(*body);
}

absl::StatusOr<std::string> Search(kube::Client& client, const ApiKind& kind,
                                   const std::string& scope) {
  const std::string root = "/apis/" + kube::Escape(kind.group);
  const absl::StatusOr<json> group = Get(client, root);
  if (!group.ok()) return group.status();
  // The server lists its preferred version first.
  std::vector<std::string> versions;
  for (const json& version : group->value("versions", json::array()))
    versions.push_back(version.at("version"));
  if (!kind.version.empty()) versions = {kind.version};

  for (const std::string& version : versions) {
    const std::string path = absl::StrCat(root, "/", kube::Escape(version));
    const absl::StatusOr<json> served = Get(client, path);
    if (!served.ok()) return served.status();
    for (const json& resource : served->value("resources", json::array())) {
      const std::string name = resource.at("name");
      if (resource.at("kind") != kind.kind || name.find('/') != std::string::npos) continue;
      return absl::StrCat(path, scope.empty() ? "" : "/namespaces/", kube::Escape(scope), "/",
                          kube::Escape(name));
    }
  }
  return absl::NotFoundError(absl::StrCat(
      "the management cluster does not serve ", Printable(kind.kind), " in ", Printable(kind.group),
      kind.version.empty() ? "" : "/", Printable(kind.version)));
}

}  // namespace

absl::StatusOr<std::string> FindCollection(kube::Client& client, const ApiKind& kind,
                                           const std::string& scope) {
  try {
    return Search(client, kind, scope);
  } catch (const json::exception&) {
    return absl::InternalError("the management cluster's discovery is not as expected");
  }
}

}  // namespace plimsoll::clusterapi

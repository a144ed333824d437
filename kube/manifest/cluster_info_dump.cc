#include "kube/manifest/cluster_info_dump.h"

#include <algorithm>
#include <system_error>

namespace plimsoll::kube {

std::optional<std::string> WithoutContainerLogs(std::string_view text) {
  constexpr std::string_view kStart = "\n==== START logs for ";
  if (text.find(kStart) == std::string_view::npos) return std::nullopt;
  std::string objects;
  for (size_t start = 0; (start = text.find(kStart)) != std::string_view::npos;) {
    objects.append(text.substr(0, start));
    text.remove_prefix(start);
    // A log may hold anything, and need not end its last line, so only its own marker ends it.
    const std::string_view rest = text.substr(kStart.size());
    const std::string marker =
        std::string("==== END logs for ").append(rest.substr(0, rest.find_first_of("\r\n")));
    const size_t end = text.find(marker);
    const std::string_view log =
        text.substr(0, end == std::string_view::npos ? end : end + marker.size());
    objects.append(std::count(log.begin(), log.end(), '\n'), '\n');
    text.remove_prefix(log.size());
  }
  // An older kubectl ends with this line.
  return objects.append(text.substr(0, text.find("\nCluster info dumped to ")));
}

std::vector<std::string> DumpedNamespaceFiles(const std::filesystem::path& folder) {
  for (const std::string extension : {".json", ".yaml"}) {
    std::error_code ignored;
    if (!exists(folder.parent_path() / ("nodes" + extension), ignored) ||
        !exists(folder / ("pods" + extension), ignored))
      continue;
    std::vector<std::string> files;
    for (const char* kind :
         {"daemonsets", "deployments", "pods", "replicasets", "replication-controllers"}) {
      const std::filesystem::path file = folder / (kind + extension);
      if (exists(file, ignored)) files.push_back(file);
    }
    return files;
  }
  return {};
}

}  // namespace plimsoll::kube

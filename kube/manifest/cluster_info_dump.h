// The two forms of `kubectl cluster-info dump`, which mixes objects with containers' logs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plimsoll::kube {

// `text` with blank lines in place of its logs, or nothing if it has none.
std::optional<std::string> WithoutContainerLogs(std::string_view text);

// The lists of pods and workloads in `folder`, if it is a namespace's in an --output-directory.
std::vector<std::string> DumpedNamespaceFiles(const std::filesystem::path& folder);

}  // namespace plimsoll::kube

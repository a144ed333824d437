#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/status/status.h"
#include "tests/support/scratch.h"

namespace plimsoll::kube {

// A home for kubeconfigs and exec plugins.
class Folder : private testing::Scratch {
 public:
  using Scratch::path;

  // Returns the file's path. Any file can be run.
  std::string Write(const std::string& name, const std::string& text) const {
    std::string file = Scratch::Write(name, text);
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    return file;
  }

  std::string Read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(Path(name)).rdbuf();
    return text.str();
  }

  // `cluster` and `user` are the members of YAML flow maps.
  std::string Kubeconfig(const std::string& cluster, const std::string& user) const {
    return Write("config",
                 "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
                 "clusters: [{name: c, cluster: {" +
                     cluster +
                     "}}]\n"
                     "users: [{name: u, user: {" +
                     user + "}}]\n");
  }
};

inline bool Says(const absl::Status& status, const std::string& text) {
  return std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace plimsoll::kube

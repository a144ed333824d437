#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "kube/client/kubeconfig.h"

namespace plimsoll::kube {

// A map in a kubeconfig. A read that finds the wrong thing returns an empty value and records the
// first failure. Unlike a manifest's Field it never quotes a value, since any may be a credential.
class KubeconfigEntry {
 public:
  // `path` prefixes keys in messages. `status` must outlive the entry and all that come from it.
  KubeconfigEntry(const YAML::Node& node, std::string file, std::string path, absl::Status& status);

  bool Has(const std::string& key) const { return !Get(key).IsNull(); }
  std::vector<std::string> Keys() const;

  KubeconfigEntry Map(const std::string& key) const;
  std::vector<KubeconfigEntry> Maps(const std::string& key) const;
  std::string Text(const std::string& key) const;
  std::vector<std::string> Texts(const std::string& key) const;
  bool Bool(const std::string& key) const;
  // A path, which starts at the kubeconfig's folder if it is relative.
  std::string Path(const std::string& key) const;
  // The file `key`, or the base64 `key`-data.
  FileOrData Pem(const std::string& key) const;
  std::string Json(const std::string& key) const;

  void Invalid(const std::string& key, std::string_view message) const;

 private:
  YAML::Node Get(const std::string& key) const;
  std::vector<YAML::Node> Items(const std::string& key) const;
  std::string AsText(const YAML::Node& node, const std::string& key) const;

  // The map, and those that it merges in. Assigning to a Node would write through to the document.
  const std::vector<YAML::Node> maps_;
  std::string file_;
  std::string path_;
  absl::Status* status_;
};

}  // namespace plimsoll::kube

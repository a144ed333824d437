#include "kube/client/kubeconfig_entry.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/client/encode.h"
#include "kube/yaml_merges.h"

namespace plimsoll::kube {
namespace {

constexpr int kMaxJsonValues = 1000;

// Aliases can make a short document endless, so each value spends from `budget`.
nlohmann::json ToJson(const YAML::Node& node, int& budget) {
  if (--budget < 0 || node.IsNull()) return nullptr;
  if (node.IsScalar()) {
    const bool quoted = node.Tag() == "!";
    const nlohmann::json value = nlohmann::json::parse(node.Scalar(), nullptr, false);
    if (!quoted && (value.is_number() || value.is_boolean())) return value;
    return node.Scalar();
  }
  nlohmann::json result = node.IsMap() ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& child : node) {
    if (budget < 0) break;
    if (node.IsMap()) {
      result[child.first.Scalar()] = ToJson(child.second, budget);
    } else {
      result.push_back(ToJson(child, budget));
    }
  }
  return result;
}

std::vector<YAML::Node> MapsOf(const YAML::Node& node, const std::string& file,
                               absl::Status& status) {
  try {
    return WithMerged(node);
  } catch (const YAML::Exception& error) {
    status.Update(absl::InvalidArgumentError(
        absl::StrCat(Printable(file), ": line ", error.mark.line + 1, ": ", error.msg)));
    return {};
  }
}

}  // namespace

KubeconfigEntry::KubeconfigEntry(const YAML::Node& node, std::string file, std::string path,
                                 absl::Status& status)
    : maps_(MapsOf(node, file, status)),
      file_(std::move(file)),
      path_(std::move(path)),
      status_(&status) {}

YAML::Node KubeconfigEntry::Get(const std::string& key) const {
  for (const YAML::Node& map : maps_) {
    if (const YAML::Node value = map[key]) return value;
  }
  return {};
}

std::vector<std::string> KubeconfigEntry::Keys() const {
  std::vector<std::string> keys;
  std::set<std::string> seen = {"<<"};
  for (const YAML::Node& map : maps_) {
    for (const auto& member : map) {
      if (seen.insert(member.first.Scalar()).second) keys.push_back(member.first.Scalar());
    }
  }
  return keys;
}

std::vector<YAML::Node> KubeconfigEntry::Items(const std::string& key) const {
  const YAML::Node list = Get(key);
  if (list.IsSequence()) return {list.begin(), list.end()};
  if (!list.IsNull()) Invalid(key, "must be a list");
  return {};
}

KubeconfigEntry KubeconfigEntry::Map(const std::string& key) const {
  if (Has(key) && !Get(key).IsMap()) Invalid(key, "must be a map");
  return {Get(key), file_, path_ + key + ".", *status_};
}

std::vector<KubeconfigEntry> KubeconfigEntry::Maps(const std::string& key) const {
  std::vector<KubeconfigEntry> maps;
  for (const YAML::Node& item : Items(key)) {
    if (!item.IsMap()) Invalid(key, "must be a list of maps");
    maps.emplace_back(item, file_, absl::StrCat(path_, key, "[", maps.size(), "]."), *status_);
  }
  return maps;
}

std::string KubeconfigEntry::AsText(const YAML::Node& node, const std::string& key) const {
  if (node.IsNull()) return "";
  if (node.IsScalar() && node.Scalar().find('\0') == std::string::npos) return node.Scalar();
  Invalid(key, "must be text");
  return "";
}

std::string KubeconfigEntry::Text(const std::string& key) const { return AsText(Get(key), key); }

std::vector<std::string> KubeconfigEntry::Texts(const std::string& key) const {
  std::vector<std::string> texts;
  size_t bytes = 0;
  for (const YAML::Node& item : Items(key)) {
    bytes += texts.emplace_back(AsText(item, key)).size();
    if (bytes > kMaxConfigBytes) {
      Invalid(key, "is too long once its aliases are expanded");
      return {};
    }
  }
  return texts;
}

bool KubeconfigEntry::Bool(const std::string& key) const {
  bool value = false;
  if (Has(key) && !YAML::convert<bool>::decode(Get(key), value)) {
    Invalid(key, "must be true or false");
  }
  return value;
}

std::string KubeconfigEntry::Path(const std::string& key) const {
  const std::string path = Text(key);
  if (path.empty()) return "";
  return (std::filesystem::path(file_).parent_path() / path).string();
}

FileOrData KubeconfigEntry::Pem(const std::string& key) const {
  FileOrData pem{.file = Path(key)};
  if (!absl::Base64Unescape(Text(key + "-data"), &pem.data))
    Invalid(key + "-data", "is not base64");
  if (!pem.file.empty() && !pem.data.empty()) Invalid(key, "cannot be given with " + key + "-data");
  return pem;
}

std::string KubeconfigEntry::Json(const std::string& key) const {
  int budget = kMaxJsonValues;
  const nlohmann::json value = ToJson(Get(key), budget);
  if (budget < 0) Invalid(key, absl::StrCat("has more than ", kMaxJsonValues, " values"));
  return Dump(value);
}

void KubeconfigEntry::Invalid(const std::string& key, std::string_view message) const {
  status_->Update(absl::InvalidArgumentError(
      absl::StrCat(Printable(file_), ": ", Printable(path_ + key), ": ", ToAbsl(message))));
}

}  // namespace plimsoll::kube

#include "kube/manifest/node_group_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/small_file.h"
#include "base/text.h"
#include "kube/document/document.h"
#include "kube/document/yaml.h"
#include "kube/manifest/add_object.h"
#include "kube/manifest/file_text.h"
#include "kube/manifest/price_csv.h"

namespace plimsoll::kube {
namespace {

using List = std::vector<NodeGroupManifest>;

constexpr size_t kMostBytes = size_t{16} << 20;

struct Version {
  std::string text;
  absl::Time changed = absl::InfinitePast();
};

// stat follows links, so it sees the kubelet swap the link behind a ConfigMap volume.
Version VersionOf(const std::vector<std::string>& paths) {
  Version version;
  for (const std::string& path : paths) {
    std::vector<std::string> names = ManifestFilesAt(path).value_or(std::vector<std::string>());
    names.push_back(path);  // A folder changes when a file leaves it.
    for (const std::string& name : names) {
      struct stat about {};
      if (stat(name.c_str(), &about) != 0) continue;
      const absl::Time changed = absl::TimeFromTimespec(about.st_ctim);
      version.changed = std::max(version.changed, changed);
      if (S_ISDIR(about.st_mode)) continue;
      absl::StrAppend(&version.text, name, " ", about.st_ino, " ", about.st_size, " ",
                      absl::ToUnixNanos(changed), "\n");
    }
  }
  return version;
}

size_t CountRead(const ObjectSet& all) {
  return all.manifests.node_groups.size() + all.manifests.objects.price_lists.size();
}

void AddGroups(Field object, TypeMeta type, ObjectSet& all) {
  if (const std::optional<TypeMeta> item_type = object.IsList() ? type : ItemType(object)) {
    (object.IsList() ? object : object["items"]).ForEachObject([&](Field item) {
      AddGroups(item, *item_type, all);
    });
    return;
  }
  const size_t before = CountRead(all);
  const std::string_view kind = object["kind"] ? object["kind"].Text() : type.kind;
  if (kind.empty() || kind == "NodeGroup" || kind == "PriceList") AddObject(object, type, all);
  if (CountRead(all) > before || object.Members().empty()) return;
  object.MarkAsObject(kind);
  object.Invalid(
      "run -f takes only NodeGroup and PriceList objects of plimsoll/v1, and reads all else from "
      "the API server");
}

absl::Status AddFile(const std::string& file, Copied& copied, ObjectSet& all) {
  const std::string source = Printable(file);
  const auto bad = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(source, ": ", why));
  };
  if (std::error_code ignored;
      file == "-" || std::filesystem::is_other(std::filesystem::status(file, ignored))) {
    return bad("run -f reads its input again when it changes, so needs a file or a folder");
  }
  const absl::StatusOr<std::string> text = ReadSmallFile(file, kMostBytes);
  if (!text.ok()) return bad(text.status().message());

  const size_t before = CountRead(all);
  const absl::Status read =
      ConvertYaml(*text, {source}, copied, [&](const std::string& json, int line) {
        simdjson::dom::parser parser;
        simdjson::dom::element root;
        if (parser.parse(json).get(root) != simdjson::SUCCESS) return bad("cannot be parsed");
        Document document;
        AddGroups(document.Open(root, {source, line}), {}, all);
        return document.status();
      });
  if (!read.ok()) return absl::InvalidArgumentError(read.message());
  return CountRead(all) > before ? read : bad("has no NodeGroup or PriceList");
}

struct Contents {
  NodeGroupFiles::Groups groups;
  NodeGroupFiles::PriceLists price_lists;
  std::vector<std::string> warnings;
};

absl::StatusOr<Contents> Read(const std::vector<std::string>& paths,
                              const std::vector<std::string>& price_csvs) {
  ObjectSet all;
  std::vector<std::string> warnings;
  if (absl::Status read = AppendPriceCsvs(price_csvs, all.manifests.objects.price_lists, warnings);
      !read.ok())
    return read;
  Copied copied;
  for (const std::string& path : paths) {
    const absl::StatusOr<std::vector<std::string>> files = ManifestFilesAt(path);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      if (absl::Status added = AddFile(file, copied, all); !added.ok()) return added;
    }
  }
  absl::StatusOr<Manifests> manifests = Resolve(std::move(all), /*threads=*/1);
  if (!manifests.ok()) return manifests.status();
  return Contents{
      std::make_shared<const List>(std::move(manifests->node_groups)),
      std::make_shared<const std::vector<PriceList>>(std::move(manifests->objects.price_lists)),
      std::move(warnings)};
}

// `fresh` with the variants of `old` that it lacks, or null if it lacks none.
NodeGroupFiles::Groups WithRemovedVariants(const List& old, List fresh) {
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < fresh.size(); ++i) positions[fresh[i].meta.name] = i;
  bool any = false;
  for (const NodeGroupManifest& group : old) {
    if (group.variants.empty()) continue;
    const auto position = positions.find(group.meta.name);
    if (position == positions.end()) {
      fresh.push_back(group);
      any = true;
      continue;
    }
    NodeGroupManifest& now = fresh[position->second];
    if (group.node_template && !now.node_template) {
      now.node_template = group.node_template;  // The variants are laid over it.
      any = true;
    }
    for (const NodeGroupManifest::Variant& variant : group.variants) {
      const auto same = [&](const auto& other) { return other.node == variant.node; };
      if (std::any_of(now.variants.begin(), now.variants.end(), same)) continue;
      now.variants.push_back(variant);
      any = true;
    }
  }
  return any ? std::make_shared<const List>(std::move(fresh)) : nullptr;
}

}  // namespace

absl::StatusOr<NodeGroupFiles> NodeGroupFiles::Open(std::vector<std::string> paths,
                                                    Listener listener,
                                                    std::vector<std::string> price_csvs) {
  NodeGroupFiles files;
  files.paths_ = std::move(paths);
  files.price_csvs_ = std::move(price_csvs);
  files.listener_ = std::move(listener);
  files.version_ = VersionOf(files.AllPaths()).text;
  const absl::StatusOr<Contents> contents = Read(files.paths_, files.price_csvs_);
  if (!contents.ok()) return contents.status();
  files.current_ = contents->groups;
  files.price_lists_ = contents->price_lists;
  files.warnings_ = contents->warnings;
  return files;
}

std::vector<std::string> NodeGroupFiles::AllPaths() const {
  std::vector<std::string> all = paths_;
  all.insert(all.end(), price_csvs_.begin(), price_csvs_.end());
  return all;
}

NodeGroupFiles::Groups NodeGroupFiles::Current(absl::Time now, absl::Duration uptime) {
  const Version version = VersionOf(AllPaths());
  if (version.text != version_) {
    version_ = version.text;
    seen_at_ = uptime;
    unread_ = true;
    after_removals_ = nullptr;
  }
  // The files' own times spare a cycle's wait. A file server's clock may be ahead of ours.
  const absl::Duration unchanged_for = std::max(now - version.changed, uptime - seen_at_);
  if (unread_ && unchanged_for >= kReadAfter) {
    const absl::StatusOr<Contents> fresh = Read(paths_, price_csvs_);
    if (VersionOf(AllPaths()).text != version_) return current_;
    unread_ = false;
    listener_(fresh.status());
    if (!fresh.ok()) return current_;
    const Groups cautious = WithRemovedVariants(*current_, *fresh->groups);
    current_ = cautious ? cautious : fresh->groups;
    after_removals_ = cautious ? fresh->groups : nullptr;
    price_lists_ = fresh->price_lists;
    warnings_ = fresh->warnings;
  }
  if (after_removals_ && uptime - seen_at_ >= kRemoveAfter) {
    current_ = std::exchange(after_removals_, nullptr);
  }
  return current_;
}

}  // namespace plimsoll::kube

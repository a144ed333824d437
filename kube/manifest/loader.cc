#include "kube/manifest/loader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "kube/document/yaml.h"
#include "kube/manifest/cluster_info_dump.h"
#include "kube/manifest/file_text.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/json.h"
#include "kube/manifest/json_outline.h"
#include "kube/manifest/object_set.h"
#include "kube/manifest/yaml_outline.h"

namespace plimsoll::kube {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// A longer text that fails as JSON is a damaged dump, not worth a second parse as YAML.
constexpr size_t kMaxFlowYamlBytes = kMaxObjectBytes;

constexpr char kMayHaveFailed[] = "; did the command that wrote it fail?";

std::string SourceName(const std::string& path) {
  return path == "-" ? "standard input" : Printable(path);
}

absl::Status FileError(std::string_view source, const std::string& message) {
  return absl::InvalidArgumentError(absl::StrCat(ToAbsl(source), ": ", message));
}

// Gives `text` the room after its end that the JSON parser asks for.
std::string_view Pad(std::string& text) {
  const size_t size = text.size();
  text.append(kJsonPadding, '\0');
  return {text.data(), size};
}

class Reader {
 public:
  Reader(ObjectSet& all, int threads, std::string_view default_namespace)
      : all_(all), threads_(threads), default_namespace_(default_namespace) {}

  // Reads what one -f names. Nothing at all, outside a folder, is what a command that failed
  // prints.
  absl::Status AddPath(const std::string& path) {
    const absl::StatusOr<std::vector<std::string>> files = ManifestFilesAt(path);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      const std::string source = SourceName(file);
      const absl::StatusOr<FileText> read = FileText::Read(file, threads_);
      if (!read.ok()) return FileError(source, std::string(read.status().message()));
      if (file == path && read->text().find_first_not_of(kJsonSpace) == std::string_view::npos)
        return FileError(source, absl::StrCat("is empty", kMayHaveFailed));
      if (absl::Status status = AddText(read->text(), source); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  // `text` is padded.
  absl::Status AddText(std::string_view text, std::string_view source) {
    // simdjson does not skip it, and a long dump would be many times slower through libyaml.
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const size_t first = text.find_first_not_of(kJsonSpace);
    if (first == std::string_view::npos) {
      Warn(source, "is empty");
      return absl::OkStatus();
    }
    const bool like_json = text[first] == '{' || text[first] == '[';
    const absl::Status status = like_json ? AddJson(text, {source}) : absl::DataLossError("");
    if (!absl::IsDataLoss(status)) return status;
    if (std::optional<std::string> objects = WithoutContainerLogs(text))
      return AddText(Pad(*objects), source);
    if (like_json) {
      // It may be YAML in flow style. If it is not, that parser at least names the line.
      if (text.size() > kMaxFlowYamlBytes && text.find("\n---") == std::string_view::npos) {
        return absl::InvalidArgumentError(status.message());
      }
    }
    return AddYaml(text, source);
  }

 private:
  size_t Room() const { return kMaxObjects - std::min(CountObjects(all_), kMaxObjects); }

  absl::Status AddJson(std::string_view padded_text, Origin origin) {
    origin.default_namespace = default_namespace_;
    absl::StatusOr<ObjectSet> read = ReadJson(padded_text, origin, {threads_, Room()});
    if (!read.ok()) return read.status();
    Append(*std::move(read), all_);
    return absl::OkStatus();
  }

  absl::Status AddYaml(std::string_view text, std::string_view source) {
    // Files that are joined keep their byte-order marks, which libyaml takes for indentation.
    const std::string marked_line = absl::StrCat("\n", ToAbsl(kByteOrderMark));
    std::string unmarked;
    if (text.find(marked_line) != std::string_view::npos) {
      text = unmarked = absl::StrReplaceAll(ToAbsl(text), {{marked_line, "\n"}});
    }
    if (const std::optional<int> line = LinePastRoom(text, Room()))
      return TooManyObjects({source, *line});
    bool has_document = false;
    const absl::Status status =
        ConvertYaml(text, {source}, copied_, [&](std::string json, int line) {
          has_document = true;
          Origin origin = {source, line};
          origin.default_namespace = default_namespace_;
          return json.size() > ShortJsonReader::kMostBytes
                     ? AddJson(Pad(json), origin)
                     : short_documents_.Add(Pad(json), origin, all_);
        });
    if (!has_document) Warn(source, "has no objects");
    return status.ok() ? status : absl::InvalidArgumentError(status.message());
  }

  void Warn(std::string_view source, const char* message) {
    all_.manifests.warnings.push_back(absl::StrCat(ToAbsl(source), ": ", message));
  }

  ObjectSet& all_;
  const int threads_;
  const std::string_view default_namespace_;
  Copied copied_;
  ShortJsonReader short_documents_;
};

}  // namespace

absl::StatusOr<Manifests> LoadManifests(const std::vector<std::string>& paths, int threads,
                                        const EarlyCheck& check,
                                        std::string_view default_namespace) {
  return LoadOver({}, paths, threads, check, default_namespace);
}

absl::StatusOr<Manifests> LoadOver(ObjectSet all, const std::vector<std::string>& paths,
                                   int threads, const EarlyCheck& check,
                                   std::string_view default_namespace) {
  Reader reader(all, threads, default_namespace);
  std::optional<std::string> without_objects;
  for (const std::string& path : paths) {
    const size_t seen = all.objects_seen;
    const size_t warnings = all.manifests.warnings.size();
    if (absl::Status status = reader.AddPath(path); !status.ok()) return status;
    if (all.objects_seen > seen) continue;
    without_objects = SourceName(path);
    if (all.manifests.warnings.size() == warnings)
      all.manifests.warnings.push_back(*without_objects + ": has no objects");
  }
  // kubectl prints an empty List when it is refused, but also for a kind that has no objects.
  if (without_objects && all.manifests.objects.nodes.empty())
    return FileError(*without_objects, absl::StrCat("has no objects", kMayHaveFailed));
  return Resolve(std::move(all), threads, check, /*roll_out=*/true);
}

absl::StatusOr<ObjectSet> ParseObjectSet(std::string_view text, std::string_view source) {
  ObjectSet all;
  std::string copy(text);
  if (absl::Status status = Reader(all, 1, Origin().default_namespace).AddText(Pad(copy), source);
      !status.ok())
    return status;
  return all;
}

}  // namespace plimsoll::kube

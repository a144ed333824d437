#include "kube/manifest/loader.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/manifest/file_text.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/inventory.h"
#include "kube/manifest/json.h"
#include "kube/manifest/yaml.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

absl::Status FileError(std::string_view source, const std::string& message) {
  return absl::InvalidArgumentError(absl::StrCat(ToAbsl(source), ": ", message));
}

// Gives `text` the room after its end that the JSON parser asks for.
std::string_view Pad(std::string& text) {
  const size_t size = text.size();
  text.append(kJsonPadding, '\0');
  return {text.data(), size};
}

// A folder's manifests in order of name, or else the path itself.
absl::StatusOr<std::vector<std::string>> FilesAt(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (std::error_code ignored; entry->is_directory(ignored)) continue;
    if (extension == ".yaml" || extension == ".yml" || extension == ".json") {
      files.push_back(entry->path());
    }
  }
  if (error) return FileError(Printable(path), error.message());
  if (files.empty()) return FileError(Printable(path), "has no .yaml, .yml or .json file");
  std::sort(files.begin(), files.end());
  return files;
}

absl::Status AddJson(std::string_view padded_text, Origin origin, int threads, Inventory& all) {
  absl::StatusOr<Inventory> read = ReadJson(padded_text, origin, threads);
  if (!read.ok()) return read.status();
  Append(*std::move(read), all);
  return absl::OkStatus();
}

absl::Status AddYaml(std::string_view text, std::string_view source, int threads, Inventory& all) {
  bool has_document = false;
  absl::Status converted = ConvertYaml(text, source, [&](std::string json, int line) {
    has_document = true;
    const absl::Status status = AddJson(Pad(json), {source, line}, threads, all);
    if (!absl::IsDataLoss(status)) return status;
    // The converter's syntax is sound, which leaves only these.
    return FileError(source, absl::StrCat("line ", line, ": the document is not UTF-8 text, ",
                                          "or its aliases nest too deeply"));
  });
  if (!has_document)
    all.manifests.warnings.push_back(absl::StrCat(ToAbsl(source), ": has no objects"));
  return converted;
}

// `text` is padded.
absl::Status AddText(std::string_view text, std::string_view source, int threads, Inventory& all) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) {
    all.manifests.warnings.push_back(absl::StrCat(ToAbsl(source), ": is empty"));
    return absl::OkStatus();
  }
  if (text[first] == '{' || text[first] == '[') {
    absl::Status status = AddJson(text, {source}, threads, all);
    if (!absl::IsDataLoss(status)) return status;
    // It may be YAML in flow style. If it is not, that parser at least names the line.
    if (text.size() > kMaxFlowYamlBytes && text.find("\n---") == std::string_view::npos) {
      return absl::InvalidArgumentError(status.message());
    }
  }
  return AddYaml(text, source, threads, all);
}

}  // namespace

absl::StatusOr<Manifests> LoadManifests(const std::vector<std::string>& paths, int threads) {
  return LoadOver({}, paths, threads);
}

absl::StatusOr<Manifests> LoadOver(Inventory all, const std::vector<std::string>& paths,
                                   int threads) {
  for (const std::string& path : paths) {
    const absl::StatusOr<std::vector<std::string>> files = FilesAt(path);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      const std::string source = file == "-" ? "standard input" : Printable(file);
      const absl::StatusOr<FileText> read = FileText::Read(file, threads);
      if (!read.ok()) return FileError(source, std::string(read.status().message()));
      absl::Status status = AddText(read->text(), source, threads, all);
      if (!status.ok()) return status;
    }
  }
  return Resolve(std::move(all), threads);
}

absl::StatusOr<Manifests> ParseManifests(std::string_view text, std::string_view source) {
  Inventory all;
  std::string copy(text);
  if (absl::Status status = AddText(Pad(copy), source, 1, all); !status.ok()) return status;
  return Resolve(std::move(all), 1);
}

}  // namespace plimsoll::kube

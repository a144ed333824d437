#include "kube/manifest/loader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kube/manifest/file_text.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/inventory.h"
#include "kube/manifest/json.h"
#include "kube/manifest/json_outline.h"
#include "kube/manifest/yaml.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// A longer text that fails as JSON is a damaged dump, not worth a second parse as YAML.
constexpr size_t kMaxFlowYamlBytes = kMaxObjectBytes;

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
  Reader(Inventory& all, int threads) : all_(all), threads_(threads) {}

  // `text` is padded.
  absl::Status AddText(std::string_view text, std::string_view source) {
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const size_t first = text.find_first_not_of(kJsonSpace);
    if (first == std::string_view::npos) {
      Warn(source, "is empty");
      return absl::OkStatus();
    }
    if (text[first] == '{' || text[first] == '[') {
      absl::Status status = AddJson(text, {source});
      if (!absl::IsDataLoss(status)) return status;
      // It may be YAML in flow style. If it is not, that parser at least names the line.
      if (text.size() > kMaxFlowYamlBytes && text.find("\n---") == std::string_view::npos) {
        return absl::InvalidArgumentError(status.message());
      }
    }
    return AddYaml(text, source);
  }

 private:
  absl::Status AddJson(std::string_view padded_text, Origin origin) {
    const size_t room = kMaxObjects - std::min(CountObjects(all_), kMaxObjects);
    absl::StatusOr<Inventory> read = ReadJson(padded_text, origin, {threads_, room});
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
    bool has_document = false;
    const absl::Status status = ConvertYaml(text, source, copied_, [&](std::string json, int line) {
      has_document = true;
      return AddJson(Pad(json), {source, line});
    });
    if (!has_document) Warn(source, "has no objects");
    return status.ok() ? status : absl::InvalidArgumentError(status.message());
  }

  void Warn(std::string_view source, const char* message) {
    all_.manifests.warnings.push_back(absl::StrCat(ToAbsl(source), ": ", message));
  }

  Inventory& all_;
  const int threads_;
  Copied copied_;
};

}  // namespace

absl::StatusOr<Manifests> LoadManifests(const std::vector<std::string>& paths, int threads,
                                        const EarlyCheck& check) {
  return LoadOver({}, paths, threads, check);
}

absl::StatusOr<Manifests> LoadOver(Inventory all, const std::vector<std::string>& paths,
                                   int threads, const EarlyCheck& check) {
  Reader reader(all, threads);
  for (const std::string& path : paths) {
    const absl::StatusOr<std::vector<std::string>> files = ManifestFilesAt(path);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      const std::string source = file == "-" ? "standard input" : Printable(file);
      const absl::StatusOr<FileText> read = FileText::Read(file, threads);
      if (!read.ok()) return FileError(source, std::string(read.status().message()));
      absl::Status status = reader.AddText(read->text(), source);
      if (!status.ok()) return status;
    }
  }
  return Resolve(std::move(all), threads, check);
}

absl::StatusOr<Inventory> ParseInventory(std::string_view text, std::string_view source) {
  Inventory all;
  std::string copy(text);
  if (absl::Status status = Reader(all, 1).AddText(Pad(copy), source); !status.ok()) return status;
  return all;
}

}  // namespace plimsoll::kube

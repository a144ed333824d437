#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plimsoll::kube {

// A folder's manifests in order of name, or else the path itself. Subfolders count only in what
// `kubectl cluster-info dump` wrote.
absl::StatusOr<std::vector<std::string>> ManifestFilesAt(const std::string& path);

// A file's contents, with the room after them that the JSON parser asks for. It is a copy, since a
// mapping would crash the program if the file were rewritten meanwhile.
class FileText {
 public:
  // "-" is standard input. A failure's message does not name the file.
  static absl::StatusOr<FileText> Read(const std::string& path, int threads);

  std::string_view text() const { return {bytes_.get(), size_}; }

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  absl::Status Reserve(size_t capacity);
  void ReadBlocks(int file, size_t size, int threads);
  absl::Status ReadRest(int file, size_t limit);

  std::unique_ptr<char, Free> bytes_;  // Not a string, which would fill itself first.
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace plimsoll::kube

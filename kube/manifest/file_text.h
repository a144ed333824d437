#pragma once

#include <sys/mman.h>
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

// For memory that is about to be filled: taking it 4 kB at a time costs more than the filling.
inline void PreferHugePages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, size) == nullptr) return;
  madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace plimsoll::kube

#include "base/small_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace plimsoll {

absl::StatusOr<std::string> ReadSmallFile(const std::string& path, size_t most_bytes) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return absl::InvalidArgumentError(LastError().message());
  const absl::Cleanup closer = [file] { std::fclose(file); };

  std::string text;
  std::array<char, 4096> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file)) {
    text.append(block.data(), size);
    if (text.size() > most_bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("is larger than the limit of ", most_bytes, " bytes"));
    }
  }
  if (std::ferror(file)) return absl::InvalidArgumentError(LastError().message());
  return text;
}

std::error_code WriteFile(const std::string& path, int flags, int mode, std::string_view text) {
  const int file = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (file < 0) return LastError();
  const absl::Cleanup closer = [file] { close(file); };
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0) return LastError();
    text.remove_prefix(written);
  }
  // A pipe or a device cannot be synced.
  return fsync(file) == 0 || errno == EINVAL ? std::error_code() : LastError();
}

}  // namespace plimsoll

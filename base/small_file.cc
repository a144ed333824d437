#include "base/small_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace plimsoll {

absl::StatusOr<std::string> ReadSmallFile(const std::string& path, size_t most_bytes) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return absl::InvalidArgumentError(std::generic_category().message(errno));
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
  if (std::ferror(file)) return absl::InvalidArgumentError(std::generic_category().message(errno));
  return text;
}

}  // namespace plimsoll

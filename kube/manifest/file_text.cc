#include "kube/manifest/file_text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/parallel.h"
#include "base/text.h"
#include "kube/manifest/cluster_info_dump.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/json.h"

namespace plimsoll::kube {
namespace {

constexpr size_t kBlockBytes = 4 * kMebibyte;
constexpr size_t kSpareBytes = size_t{1} << 16;

absl::Status LastError() {
  return absl::InvalidArgumentError(std::generic_category().message(errno));
}

absl::Status TooLarge(size_t limit) {
  return absl::InvalidArgumentError("is larger than " + LimitOfBytes(limit));
}

// A hole reads as zeros, which no text has, and would take memory although it takes no disk.
bool HasHole([[maybe_unused]] int file, [[maybe_unused]] size_t size) {
#ifdef SEEK_HOLE
  const off_t position = lseek(file, 0, SEEK_CUR);
  const off_t hole = lseek(file, position, SEEK_HOLE);
  lseek(file, position, SEEK_SET);
  return hole >= 0 && static_cast<size_t>(hole) < size;
#else
  return false;
#endif
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ManifestFilesAt(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (std::error_code ignored; entry->is_directory(ignored)) {
      for (std::string& file : DumpedNamespaceFiles(entry->path()))
        files.push_back(std::move(file));
      continue;
    }
    if (extension == ".yaml" || extension == ".yml" || extension == ".json") {
      files.push_back(entry->path());
    }
  }
  if (error || files.empty()) {
    return absl::InvalidArgumentError(
        Printable(path) + ": " + (error ? error.message() : "has no .yaml, .yml or .json file"));
  }
  std::sort(files.begin(), files.end());
  return files;
}

absl::StatusOr<FileText> FileText::Read(const std::string& path, int threads) {
  const bool standard_input = path == "-";
  const int file = standard_input ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return LastError();
  const absl::Cleanup close_file = [&] {
    if (!standard_input) close(file);
  };

  struct stat about {};
  const bool regular = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
  const size_t size = regular ? about.st_size : 0;
  if (size > kMaxFileBytes) return TooLarge(kMaxFileBytes);
  if (size > kMaxObjectBytes && HasHole(file, size)) {
    return absl::InvalidArgumentError("is a sparse file, not text");
  }

  FileText contents;
  if (absl::Status status = contents.Reserve(size + kSpareBytes); !status.ok()) return status;
  PreferHugePages(contents.bytes_.get(), size);
  if (regular && lseek(file, 0, SEEK_CUR) == 0) contents.ReadBlocks(file, size, threads);
  absl::Status status = contents.ReadRest(file, regular ? kMaxFileBytes : kMaxPipeBytes);
  if (!status.ok()) return status;
  std::fill_n(contents.bytes_.get() + contents.size_, kJsonPadding, '\0');
  return contents;
}

absl::Status FileText::Reserve(size_t capacity) {
  char* const old = bytes_.release();
  auto* const grown = static_cast<char*>(std::realloc(old, capacity + kJsonPadding));
  bytes_.reset(grown == nullptr ? old : grown);
  if (grown == nullptr) return LastError();
  capacity_ = capacity;
  return absl::OkStatus();
}

// Takes all of the first `size` bytes, or else none.
void FileText::ReadBlocks(int file, size_t size, int threads) {
  std::atomic<bool> whole = true;
  ParallelForRanges(size, kBlockBytes, threads, [&](size_t start, size_t end, int /*worker*/) {
    const size_t count = end - start;
    const ssize_t got = pread(file, bytes_.get() + start, count, static_cast<off_t>(start));
    if (got != static_cast<ssize_t>(count)) whole = false;
  });
  if (whole && lseek(file, static_cast<off_t>(size), SEEK_SET) >= 0) size_ = size;
}

absl::Status FileText::ReadRest(int file, size_t limit) {
  while (size_ <= limit) {
    if (size_ == capacity_) {
      if (absl::Status status = Reserve(std::min(2 * size_, limit + 1)); !status.ok())
        return status;
    }
    const ssize_t got = read(file, bytes_.get() + size_, capacity_ - size_);
    if (got == 0) return absl::OkStatus();
    if (got < 0 && errno != EINTR) return LastError();
    if (got > 0) size_ += got;
  }
  return TooLarge(limit);
}

}  // namespace plimsoll::kube

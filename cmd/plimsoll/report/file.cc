#include "cmd/plimsoll/report/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/small_file.h"

namespace plimsoll::cli {
namespace {

namespace fs = std::filesystem;

struct Target {
  fs::file_status status;  // Of what is there now.
  fs::path path;           // With links followed, so that a link stays one.
  fs::path draft;          // Beside it, to be renamed.
};

Target Locate(const std::string& given) {
  std::error_code error;
  Target target{.status = fs::status(given, error), .path = fs::canonical(given, error)};
  if (error) target.path = given;
  target.draft = absl::StrCat(target.path.string(), ".", getpid(), ".tmp");
  return target;
}

std::error_code Probe(const std::string& path) {
  const Target target = Locate(path);
  if (fs::is_directory(target.status)) return std::make_error_code(std::errc::is_a_directory);
  if (fs::exists(target.status) && access(path.c_str(), W_OK) != 0) return LastError();
  if (fs::is_other(target.status)) return {};
  std::error_code error = WriteFile(target.draft, O_WRONLY | O_CREAT | O_EXCL, 0666, "");
  if (!error) fs::remove(target.draft, error);
  return error;
}

std::error_code Save(const std::string& path, const std::string& page) {
  const Target target = Locate(path);
  // A pipe or a device has nothing to lose, and must not be replaced.
  if (fs::is_other(target.status)) return WriteFile(path, O_WRONLY, 0, page);
  std::error_code error = WriteFile(target.draft, O_WRONLY | O_CREAT | O_EXCL, 0666, page);
  if (!error && fs::exists(target.status))
    fs::permissions(target.draft, target.status.permissions(), error);
  if (!error) fs::rename(target.draft, target.path, error);
  if (error) std::remove(target.draft.c_str());
  return error;
}

}  // namespace

absl::Status CheckReportPath(const std::string& path, const std::vector<std::string>& inputs) {
  const std::string flag = absl::StrCat("--report=", path, ": ");
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (fs::is_regular_file(path, absent) && fs::equivalent(path, input, absent)) {
      return absl::InvalidArgumentError(flag + "that file is an input");
    }
  }
  const std::error_code error = Probe(path);
  return error ? absl::InvalidArgumentError(flag + error.message()) : absl::OkStatus();
}

absl::Status SaveReport(const std::string& path, const std::string& page) {
  const std::error_code error = Save(path, page);
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot write ", path, ": ", error.message()));
}

}  // namespace plimsoll::cli

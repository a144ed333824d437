#include "autoscaler/actuation/ledger_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/small_file.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostBytes = 1 << 20;

std::string About(const fs::path& path, const std::string& what) {
  return absl::StrCat("the ledger ", Printable(path.string()), ": ", what);
}

}  // namespace

absl::StatusOr<fs::path> LedgerFile::DefaultPath(const std::string& address) {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return fs::path(value == nullptr ? "" : value);
  };
  fs::path folder = folder_in("XDG_STATE_HOME");
  if (!folder.is_absolute()) folder = folder_in("HOME") / ".local/state";
  if (!folder.is_absolute()) {
    return absl::InvalidArgumentError(
        "--apply keeps a ledger, and neither XDG_STATE_HOME nor HOME says where: give --ledger");
  }
  std::string name;
  for (const char c : address) {
    const bool plain = absl::ascii_isalnum(c) || c == '.' || c == '-';
    absl::StrAppend(&name,
                    plain ? std::string(1, c)
                          : absl::StrCat("%", absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2)));
  }
  return folder / "plimsoll" / (name + ".json");
}

absl::StatusOr<std::unique_ptr<LedgerFile>> LedgerFile::Open(const fs::path& given) {
  // With links followed, two names for one file share its lock, and a link stays one.
  std::error_code error;
  fs::path path = fs::absolute(given, error);
  if (!error) path = fs::weakly_canonical(path, error);
  if (std::error_code absent; fs::exists(path, absent) && !fs::is_regular_file(path, absent))
    return absl::InvalidArgumentError(About(given, "it is not a file"));
  if (!error) fs::create_directories(path.parent_path(), error);
  if (error) return absl::InvalidArgumentError(About(given, error.message()));

  const int lock =
      open((path.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock < 0) return absl::InvalidArgumentError(About(given, LastError().message()));
  std::unique_ptr<LedgerFile> file(new LedgerFile(path, lock));
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) return file;
  return absl::UnavailableError(
      About(given, errno == EWOULDBLOCK ? "another --apply is using it" : LastError().message()));
}

LedgerFile::~LedgerFile() { close(lock_); }

absl::StatusOr<std::string> LedgerFile::ReadLedger() {
  if (std::error_code error; !fs::exists(path_, error) && !error) return "";
  return ReadSmallFile(path_, kMostBytes);
}

// The lock has kept other writers out since the file was read.
absl::Status LedgerFile::WriteLedger(const std::string& /*expected*/, const std::string& text) {
  const fs::path draft = path_.string() + ".new";
  std::error_code error =
      WriteFile(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, S_IRUSR | S_IWUSR, text);
  if (!error) fs::rename(draft, path_, error);
  if (!error) error = WriteFile(path_.parent_path(), O_RDONLY | O_DIRECTORY, S_IRUSR | S_IWUSR, "");
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(Printable(path_.string()), ": ", error.message()));
}

}  // namespace plimsoll::autoscaler

#include "cloudprovider/grpc/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/small_file.h"

namespace plimsoll::cloudprovider {
namespace {

std::error_code TryToConnect(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (probe < 0) return LastError();
  const bool connected = connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  // EAGAIN is a server whose backlog is full.
  const std::error_code error = connected || errno == EAGAIN ? std::error_code() : LastError();
  close(probe);
  return error;
}

}  // namespace

absl::Status CheckSocketIsFree(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(path).parent_path() / ".";
  if (access(folder.c_str(), W_OK) != 0)
    return absl::UnavailableError("its folder cannot be written: " + LastError().message());
  std::error_code unreadable;
  const fs::file_status file = fs::status(path, unreadable);
  if (!fs::exists(file)) return absl::OkStatus();
  if (!fs::is_socket(file)) return absl::UnavailableError("a file that is not a socket is there");
  const std::error_code error = TryToConnect(path);
  if (error == std::errc::connection_refused) return absl::OkStatus();
  return absl::UnavailableError(error ? error.message() : "the socket is in use");
}

}  // namespace plimsoll::cloudprovider

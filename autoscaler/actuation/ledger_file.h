#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "autoscaler/actuation/ledger_backend.h"

namespace plimsoll::autoscaler {

// A ledger in a file, which one process at a time may have open.
class LedgerFile final : public LedgerBackend {
 public:
  // Makes its folder if need be, and locks PATH.lock. Unavailable if another process has the lock.
  static absl::StatusOr<std::unique_ptr<LedgerFile>> Open(const std::filesystem::path& path);
  // A file under $XDG_STATE_HOME/plimsoll, named after the provider's address.
  static absl::StatusOr<std::filesystem::path> DefaultPath(const std::string& address);

  LedgerFile(const LedgerFile&) = delete;
  LedgerFile& operator=(const LedgerFile&) = delete;
  ~LedgerFile() override;

  absl::StatusOr<std::string> ReadLedger() override;
  // The file is replaced whole, and is on the disk when this returns.
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override;

  const std::filesystem::path& path() const { return path_; }

 private:
  LedgerFile(std::filesystem::path path, int lock) : path_(std::move(path)), lock_(lock) {}

  const std::filesystem::path path_;
  const int lock_;
};

}  // namespace plimsoll::autoscaler

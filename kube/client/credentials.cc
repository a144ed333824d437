#include "kube/client/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/small_file.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kRereadInterval = absl::Minutes(1);

std::string Read(const FileOrData& source, const char* what, absl::Status& status) {
  if (source.file.empty()) return source.data;
  absl::StatusOr<std::string> text = ReadSmallFile(source.file, kMaxConfigBytes);
  if (text.ok() && !absl::StripAsciiWhitespace(*text).empty()) return *std::move(text);
  if (source.data.empty()) {
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("cannot read the ", what, " in ", Printable(source.file), ": ",
                     text.ok() ? "it is empty" : text.status().message())));
  }
  return source.data;
}

// A line break in a token would start a header of its own.
bool SetToken(absl::string_view token, Credentials& credentials) {
  credentials.scheme = "Bearer";
  credentials.secret = std::string(absl::StripAsciiWhitespace(token));
  return std::none_of(credentials.secret.begin(), credentials.secret.end(), absl::ascii_iscntrl);
}

}  // namespace

absl::Status CredentialSource::Load() {
  const UserConfig& user = config_.user;
  absl::Status status;
  Credentials read{.authority = Read(config_.cluster.authority, "certificate authority", status),
                   .certificate = Read(user.certificate, "client certificate", status),
                   .key = Read(user.key, "client key", status)};
  if (!user.username.empty()) {
    read.scheme = "Basic";
    read.secret = absl::Base64Escape(user.username + ":" + user.password);
  } else if (!SetToken(Read(user.token, "token", status), read)) {
    status.Update(absl::InvalidArgumentError("the token has control characters"));
  }
  if (status.ok()) from_files_ = std::move(read);
  return status;
}

absl::StatusOr<Credentials> CredentialSource::Renew(absl::Time now, const Deadline& deadline) {
  // A file can be absent for a moment while it is replaced. What it last held still serves.
  Load().IgnoreError();
  Credentials credentials = from_files_;
  // As in kubectl, a credential that is given outright wins over the plugin.
  if (!config_.user.exec || !credentials.secret.empty() || !credentials.certificate.empty()) {
    from_plugin_ = {};
    return credentials;
  }
  if (now >= from_plugin_.expiry) {
    absl::StatusOr<ExecCredential> answer =
        RunExecPlugin(*config_.user.exec, config_.cluster, credentials.authority, deadline);
    if (!answer.ok()) return answer.status();
    from_plugin_ = *std::move(answer);
  }
  credentials.certificate = from_plugin_.certificate;
  credentials.key = from_plugin_.key;
  if (!SetToken(from_plugin_.token, credentials)) {
    from_plugin_.expiry = absl::InfinitePast();
    return absl::UnauthenticatedError("the exec plugin's token has control characters");
  }
  return credentials;
}

absl::StatusOr<std::shared_ptr<const Credentials>> CredentialSource::Get(absl::Time now,
                                                                         const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  while (renewing_) {
    if (absl::Status status = deadline.Check(); !status.ok()) return status;
    renewed_.wait_for(lock, absl::ToChronoMilliseconds(deadline.Slice()));
  }
  if (std::exchange(refused_, false)) renew_at_ = from_plugin_.expiry = absl::InfinitePast();
  if (now < renew_at_) return current_;

  renewing_ = true;
  current_ = nullptr;
  lock.unlock();
  absl::StatusOr<Credentials> renewed = Renew(now, deadline);
  lock.lock();
  renewing_ = false;
  renewed_.notify_all();
  if (!renewed.ok()) return renewed.status();
  current_ = std::make_shared<const Credentials>(*std::move(renewed));
  renew_at_ = std::min(now + kRereadInterval, from_plugin_.expiry);
  return current_;
}

void CredentialSource::Refuse(const std::shared_ptr<const Credentials>& refused) {
  const std::lock_guard lock(mutex_);
  if (refused == current_) refused_ = true;
}

}  // namespace plimsoll::kube

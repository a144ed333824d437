#include "kube/client/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/small_file.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kReloadInterval = absl::Minutes(1);
constexpr absl::Duration kCheckInterval = absl::Milliseconds(50);
constexpr absl::Duration kPluginTimeout = absl::Minutes(2);
// Leaves time for a plugin to hang once, and then to work.
constexpr absl::Duration kRenewAhead = absl::Minutes(5);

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
bool HasControlCharacters(absl::string_view token) {
  token = absl::StripAsciiWhitespace(token);
  return std::any_of(token.begin(), token.end(), absl::ascii_iscntrl);
}

void SetToken(absl::string_view token, Credentials& credentials) {
  credentials.scheme = "Bearer";
  credentials.secret = std::string(absl::StripAsciiWhitespace(token));
}

// As a file is while it is being written.
bool IsCutShort(const std::string& pem) {
  const size_t last_block = pem.rfind("-----BEGIN ");
  return last_block != std::string::npos && pem.find("-----END ", last_block) == std::string::npos;
}

absl::StatusOr<Credentials> ReadCredentials(const Config& config) {
  const UserConfig& user = config.user;
  absl::Status status;
  Credentials read{.authority = Read(config.cluster.authority, "certificate authority", status),
                   .certificate = Read(user.certificate, "client certificate", status),
                   .key = Read(user.key, "client key", status)};
  SetToken(Read(user.token, "token", status), read);
  if (!status.ok()) return status;
  if (HasControlCharacters(read.secret))
    return absl::InvalidArgumentError("the token has control characters");
  if (IsCutShort(read.authority) || IsCutShort(read.certificate) || IsCutShort(read.key))
    return absl::InvalidArgumentError("a certificate or key has no END line");
  if (!user.username.empty()) {
    read.scheme = "Basic";
    read.secret = absl::Base64Escape(user.username + ":" + user.password);
  }
  return read;
}

// A short-lived answer is renewed with most of its life left. A plugin with a cache may give the
// same one again, and is then asked more often as the end nears.
absl::Time RenewalTime(absl::Time now, absl::Time expiry) {
  return std::max({expiry - kRenewAhead, now + (expiry - now) / 4, now + absl::Seconds(1)});
}

}  // namespace

CredentialSource::~CredentialSource() {
  stopping_ = true;
  if (runner_.joinable()) runner_.join();
}

absl::Status CredentialSource::Load() {
  const std::lock_guard lock(mutex_);
  absl::StatusOr<Credentials> read = ReadCredentials(config_);
  if (!read.ok()) return read.status();
  from_files_ = *std::move(read);
  return absl::OkStatus();
}

absl::StatusOr<Credentials> CredentialSource::Get(absl::Time now, const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  if (now >= reload_at_) {
    Reload().IgnoreError();
    reload_at_ = now + kReloadInterval;
  }
  if (UsesPlugin() && !from_plugin_) {
    if (absl::Status ran = AwaitPlugin(now, deadline, lock); !ran.ok()) return ran;
  } else if (UsesPlugin() && now >= renew_at_) {
    StartPlugin(now);
  }
  return Current();
}

absl::StatusOr<Credentials> CredentialSource::Replace(const Credentials& refused, absl::Time now,
                                                      const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  const absl::Status reloaded = Reload();
  if (UsesPlugin() && (!from_plugin_ || Current() == refused)) {
    if (absl::Status ran = AwaitPlugin(now, deadline, lock); !ran.ok()) return ran;
  }
  if (!reloaded.ok() && Current() == refused) return reloaded;
  return Current();
}

void CredentialSource::ExpireFiles() {
  const std::lock_guard lock(mutex_);
  reload_at_ = absl::InfinitePast();
}

// Any file can be absent or half written while it is replaced. What it last held still serves.
absl::Status CredentialSource::Reload() {
  absl::StatusOr<Config> config = ReloadCredentials(config_);
  absl::StatusOr<Credentials> read = ReadCredentials(config.ok() ? *config : config_);
  if (!read.ok()) return read.status();
  from_files_ = *std::move(read);
  if (!config.ok()) return config.status();
  config_ = *std::move(config);
  return absl::OkStatus();
}

// As in kubectl, a credential that is given outright wins over the plugin.
bool CredentialSource::UsesPlugin() const {
  return config_.user.exec && from_files_.secret.empty() && from_files_.certificate.empty();
}

Credentials CredentialSource::Current() const {
  Credentials credentials = from_files_;
  if (UsesPlugin() && from_plugin_) {
    credentials.certificate = from_plugin_->certificate;
    credentials.key = from_plugin_->key;
    SetToken(from_plugin_->token, credentials);
  }
  return credentials;
}

void CredentialSource::StartPlugin(absl::Time now) {
  if (std::exchange(running_, true)) return;
  if (runner_.joinable()) runner_.join();
  runner_ = std::thread([this, now, config = config_, authority = from_files_.authority] {
    const absl::Duration began = Uptime();
    absl::StatusOr<ExecCredential> answer = RunExecPlugin(
        *config.user.exec, config.cluster, authority, {kPluginTimeout, stopping_, stopping_});
    FinishPlugin(std::move(answer), now + (Uptime() - began));
  });
}

absl::Status CredentialSource::AwaitPlugin(absl::Time now, const Deadline& deadline,
                                           std::unique_lock<std::mutex>& lock) {
  StartPlugin(now);
  const ExecConfig exec = *config_.user.exec;
  for (const uint64_t before = runs_finished_; runs_finished_ == before;) {
    if (const absl::Status status = MayWait(deadline, IsInteractive(exec)); !status.ok()) {
      return {status.code(),
              absl::StrCat(status.message(), " waiting for exec plugin ", Quote(exec.command))};
    }
    finished_.wait_for(lock, absl::ToChronoMilliseconds(kCheckInterval));
  }
  return last_run_;
}

void CredentialSource::FinishPlugin(absl::StatusOr<ExecCredential> answer, absl::Time now) {
  if (answer.ok() && HasControlCharacters(answer->token))
    answer = absl::UnauthenticatedError("the exec plugin's token has control characters");
  const std::lock_guard lock(mutex_);
  last_run_ = answer.status();
  if (answer.ok()) {
    renew_at_ = RenewalTime(now, answer->expiry);
    from_plugin_ = *std::move(answer);
    retry_.Reset();
  } else {
    renew_at_ = now + retry_.Next();
  }
  running_ = false;
  ++runs_finished_;
  finished_.notify_all();
}

}  // namespace plimsoll::kube

#include "kube/client/connection.h"

#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

constexpr size_t kMaxRefusalBytes = size_t{64} << 10;
constexpr long kReceiveBufferBytes = 128L << 10;
constexpr long kConnectSeconds = 10;
// Linux gives up after nine unanswered probes, so a dead peer is noticed in a minute.
constexpr long kKeepAliveIdleSeconds = 15;
constexpr long kKeepAliveIntervalSeconds = 5;

struct Reading {
  CURL* easy;
  const Receiver& receiver;
  Answer answer;
  bool opened = false;
  bool had_enough = false;
};

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* context) {
  constexpr absl::string_view kRetryAfter = "retry-after:";
  Reading& reading = *static_cast<Reading*>(context);
  const absl::string_view line = absl::StripAsciiWhitespace(absl::string_view(data, size));
  uint32_t seconds = 0;
  if (absl::StartsWithIgnoreCase(line, kRetryAfter) &&
      absl::SimpleAtoi(line.substr(kRetryAfter.size()), &seconds)) {
    reading.answer.retry_after = absl::Seconds(seconds);
  } else if (line.empty()) {
    curl_easy_getinfo(reading.easy, CURLINFO_RESPONSE_CODE, &reading.answer.code);
    if (reading.answer.IsSuccess() && !std::exchange(reading.opened, true)) {
      reading.receiver.on_open();
    }
  }
  return size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, void* context) {
  Reading& reading = *static_cast<Reading*>(context);
  if (reading.opened) {
    reading.had_enough = !reading.receiver.on_data({data, size});
  } else {
    reading.had_enough = reading.answer.refusal.append(data, size).size() > kMaxRefusalBytes;
  }
  return reading.had_enough ? 0 : size;
}

void SetPem(CURL* easy, CURLoption option, const std::string& pem) {
  curl_blob blob{.data = const_cast<char*>(pem.data()), .len = pem.size(), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(easy, option, &blob);
}

}  // namespace

Connection::Connection(const Config& config, const std::string& user_agent)
    : config_(config),
      user_agent_(user_agent),
      multi_(curl_multi_init(), curl_multi_cleanup),
      easy_(curl_easy_init(), curl_easy_cleanup) {
  // curl reuses a socket only with the certificate that opened it. This closes the one left over.
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 1L);
}

void Connection::SetRoute(const std::string& path) {
  CURL* easy = easy_.get();
  const ClusterConfig& cluster = config_.cluster;
  Url url = cluster.server;
  if (url.IsSecure() && !cluster.tls_server_name.empty()) {
    // curl checks the certificate against the URL's host, so the real address is given apart.
    connect_to_.reset(curl_slist_append(nullptr, absl::StrCat("::", url.host, ":").c_str()));
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to_.get());
    url.host = AsUrlHost(cluster.tls_server_name);
  }
  curl_easy_setopt(easy, CURLOPT_URL, (url.ToString() + path).c_str());
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  // Both are set even when empty, or curl would read the environment in its own way.
  curl_easy_setopt(easy, CURLOPT_PROXY, config_.proxy.c_str());
  curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // Each call has a socket to itself, so HTTP/2 would add only its framing.
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, kKeepAliveIdleSeconds);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, kKeepAliveIntervalSeconds);
}

void Connection::SetTls(const Credentials& credentials) {
  CURL* easy = easy_.get();
  curl_easy_setopt(easy, CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (config_.cluster.skips_tls_verify) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!credentials.authority.empty()) {
    SetPem(easy, CURLOPT_CAINFO_BLOB, credentials.authority);
    // Otherwise the system's authorities would be trusted too.
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  }
  if (!credentials.certificate.empty()) {
    SetPem(easy, CURLOPT_SSLCERT_BLOB, credentials.certificate);
    SetPem(easy, CURLOPT_SSLKEY_BLOB, credentials.key);
  }
}

void Connection::SetRequest(const Call& call, const Credentials& credentials) {
  CURL* easy = easy_.get();
  headers_.reset();
  const auto add = [&](const std::string& header) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  };
  add(absl::StrCat("Host: ", config_.cluster.server.host, ":", config_.cluster.server.port));
  add("Accept: application/json, */*");
  add("User-Agent: " + user_agent_);
  if (!credentials.secret.empty()) {
    add(absl::StrCat("Authorization: ", credentials.scheme, " ", credentials.secret));
  }
  for (const std::string& header : config_.user.impersonation) add(header);
  if (call.method != "GET") {
    add("Content-Type: " + call.content_type);
    add("Expect:");  // Spares a large body a round trip.
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call.method.c_str());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call.body.c_str());
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
}

absl::StatusOr<CURLcode> Connection::Perform(const Deadline& deadline) {
  CURLM* multi = multi_.get();
  CURLMcode code = curl_multi_add_handle(multi, easy_.get());
  const absl::Cleanup remove = [&] { curl_multi_remove_handle(multi, easy_.get()); };
  while (code == CURLM_OK) {
    if (absl::Status status = deadline.Check(); !status.ok()) return status;
    int count = 0;
    code = curl_multi_perform(multi, &count);
    if (code != CURLM_OK) break;
    if (const CURLMsg* done = curl_multi_info_read(multi, &count)) return done->data.result;
    const auto wait = static_cast<int>(absl::ToInt64Milliseconds(deadline.Slice()));
    code = curl_multi_poll(multi, nullptr, 0, wait, nullptr);
  }
  return absl::UnavailableError(curl_multi_strerror(code));
}

absl::StatusOr<Answer> Connection::Exchange(const Call& call, const Credentials& credentials,
                                            const Deadline& deadline, const Receiver& receiver) {
  CURL* easy = easy_.get();
  const absl::Cleanup reset = [easy] { curl_easy_reset(easy); };
  SetRoute(call.path);
  SetTls(credentials);
  SetRequest(call, credentials);
  Reading reading{.easy = easy, .receiver = receiver};
  error_[0] = '\0';
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error_);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &reading);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &reading);

  const absl::StatusOr<CURLcode> code = Perform(deadline);
  if (!code.ok()) return code.status();
  if (*code == CURLE_OK || reading.had_enough) return std::move(reading.answer);
  // The detail of a proxy that cannot be used may quote its URL, with the password.
  const bool has_detail = error_[0] != '\0' && *code != CURLE_COULDNT_RESOLVE_PROXY;
  return absl::UnavailableError(Printable(has_detail ? error_ : curl_easy_strerror(*code)));
}

}  // namespace plimsoll::kube

#include "autoscaler/reporting/http_server.h"

#include <microhttpd.h>
#include <netdb.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

constexpr unsigned kMaxConnections = 64;
constexpr unsigned kIdleSeconds = 5;

// The library tells why it cannot start only to its log, on the thread that starts it.
thread_local std::array<char, 256> last_complaint{};

void NoteComplaint(void*, const char* format, va_list arguments) {
  static_cast<void>(
      std::vsnprintf(last_complaint.data(), last_complaint.size(), format, arguments));
}

MHD_Result Answer(void* context, MHD_Connection* connection, const char* path, const char*,
                  const char*, const char*, size_t*, void**) {
  const auto& routes = *static_cast<const HttpServer::Routes*>(context);
  const auto route = routes.find(path);
  HttpServer::Page page =
      route == routes.end() ? HttpServer::Page{404, "not found\n"} : route->second();
  MHD_Response* response =
      MHD_create_response_from_buffer(page.body.size(), page.body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, page.content_type.c_str());
  const MHD_Result queued = MHD_queue_response(connection, page.code, response);
  MHD_destroy_response(response);
  return queued;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              Routes routes) {
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port > UINT16_MAX || host.find(',') != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("the address ", Quote(address), " must be HOST:PORT or :PORT"));
  }
  auto server = std::make_unique<HttpServer>(std::move(routes));
  server->host_ = host.empty() ? "0.0.0.0" : host;
  // [::] is both IP versions, which a machine without IPv6 refuses.
  if (host.empty() && server->Listen("[::]", port).ok()) return server;
  if (const absl::Status status = server->Listen(server->host_, port); !status.ok()) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", Quote(address), ": ",
                                               Printable(std::string(status.message()))));
  }
  return server;
}

std::string HttpServer::address() const {
  return absl::StrCat(host_, ":", MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port);
}

HttpServer::~HttpServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

absl::Status HttpServer::Listen(const std::string& host, uint16_t port) {
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  const std::string name = is_ipv6 ? host.substr(1, host.size() - 2) : host;
  addrinfo wanted{};
  wanted.ai_family = is_ipv6 ? AF_INET6 : AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), absl::StrCat(port).c_str(), &wanted, &found))
    return absl::UnavailableError(gai_strerror(error));

  // A thread each, so that a long scrape never holds up a health check.
  unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                   MHD_USE_ERROR_LOG;
  if (is_ipv6) flags |= MHD_USE_DUAL_STACK;
  last_complaint = {};
  daemon_ = MHD_start_daemon(
      flags, port, nullptr, nullptr, &Answer, &routes_, MHD_OPTION_EXTERNAL_LOGGER, &NoteComplaint,
      nullptr, MHD_OPTION_SOCK_ADDR, found->ai_addr, MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
      MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  freeaddrinfo(found);
  if (daemon_ != nullptr) return absl::OkStatus();
  return absl::UnavailableError(absl::StripAsciiWhitespace(last_complaint.data()));
}

}  // namespace plimsoll::autoscaler

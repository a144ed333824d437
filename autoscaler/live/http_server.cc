#include "autoscaler/live/http_server.h"

#include <civetweb.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "kube/text.h"

namespace plimsoll::autoscaler {
namespace {

// CivetWeb tells why it cannot start only to its log, on the thread that starts it.
thread_local std::string last_complaint;

int NoteComplaint(const mg_connection*, const char* message) {
  if (last_complaint.empty()) last_complaint = message;
  return 1;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              Routes routes) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  uint32_t port = 0;
  // To CivetWeb, a comma would begin a second address.
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port > UINT16_MAX || host.find(',') != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("the address ", Quote(address), " must be HOST:PORT or :PORT"));
  }
  [[maybe_unused]] static const unsigned features = mg_init_library(0);
  auto server = std::make_unique<HttpServer>(std::move(routes));
  // "+" is both IP versions, which a machine without IPv6 refuses.
  const bool on_both = host.empty() && server->Listen(absl::StrCat("+", port));
  if (host.empty()) host = "0.0.0.0";
  if (!on_both && !server->Listen(absl::StrCat(host, ":", port))) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", Quote(address), ": ", Printable(last_complaint)));
  }
  mg_server_port bound{};
  mg_get_server_ports(server->context_, 1, &bound);
  server->host_ = host;
  server->port_ = bound.port;
  return server;
}

std::string HttpServer::address() const { return absl::StrCat(host_, ":", port_); }

HttpServer::~HttpServer() {
  if (context_ == nullptr) return;
  // The listener looks for a stop only every two seconds, or when a connection comes.
  const std::future<void> stopped = std::async(std::launch::async, mg_stop, context_);
  if (stopped.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) return;
  if (mg_connection* knock = mg_connect_client(host_.c_str(), port_, 0, nullptr, 0))
    mg_close_connection(knock);
}

bool HttpServer::Listen(const std::string& endpoint) {
  mg_callbacks callbacks{};
  callbacks.begin_request = &Answer;
  callbacks.log_message = &NoteComplaint;
  const char* options[] = {"listening_ports",    endpoint.c_str(), "num_threads", "8",
                           "request_timeout_ms", "5000",           nullptr};
  last_complaint.clear();
  context_ = mg_start(&callbacks, this, options);
  return context_ != nullptr;
}

int HttpServer::Answer(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const Routes& routes = static_cast<const HttpServer*>(request.user_data)->routes_;
  const auto route = routes.find(request.local_uri == nullptr ? "" : request.local_uri);
  const Page page = route == routes.end() ? Page{404, "not found\n"} : route->second();
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
            "Connection: close\r\n\r\n",
            page.code, mg_get_response_code_text(connection, page.code), page.content_type.c_str(),
            page.body.size());
  if (std::string_view(request.request_method) != "HEAD")
    mg_write(connection, page.body.data(), page.body.size());
  return page.code;
}

}  // namespace plimsoll::autoscaler

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

struct MHD_Daemon;

namespace plimsoll::autoscaler {

// Serves a few fixed paths, from threads of its own, until it is destroyed.
class HttpServer {
 public:
  struct Page {
    int code = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
  };
  using Routes = std::map<std::string, std::function<Page()>>;

  // `address` is HOST:PORT. No host means every interface, and port 0 any free port.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address,
                                                           Routes routes);
  explicit HttpServer(Routes routes) : routes_(std::move(routes)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // HOST:PORT, as bound.
  std::string address() const;

 private:
  absl::Status Listen(const std::string& host, uint16_t port);

  Routes routes_;
  MHD_Daemon* daemon_ = nullptr;
  std::string host_;
};

}  // namespace plimsoll::autoscaler

// Which proxy leads to a server, by the rules of Go's HTTP client, which are not libcurl's.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kube/client/url.h"

namespace plimsoll::kube {

struct ProxyVariables {
  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
};

// A proxy's URL as libcurl must have it to go where Go would. Without a scheme it is http. Nothing
// unless it is an http, https or socks5 URL.
std::optional<std::string> ParseProxyUrl(const std::string& text);

// The proxy for `server`, or "" to go direct. An error does not quote the variable, which may hold
// a password.
absl::StatusOr<std::string> ProxyFor(const Url& server, const ProxyVariables& variables);

}  // namespace plimsoll::kube

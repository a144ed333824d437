#pragma once

#include <curl/curl.h>

#include <optional>
#include <string>

namespace plimsoll::kube {

// A server's address, without any user name, password or query.
struct Url {
  std::string scheme;
  std::string host;  // An IPv6 address has its brackets.
  std::string port;
  std::string prefix;  // A path that does not end in a slash.

  // Accepts only http and https.
  static std::optional<Url> Parse(const std::string& text);

  bool IsSecure() const { return scheme == "https"; }
  std::string ToString() const { return scheme + "://" + host + ":" + port + prefix; }
};

// Empty if `url` has no such part.
std::string UrlPart(CURLU* url, CURLUPart which, unsigned flags = 0);

// Puts an IPv6 address in brackets.
std::string AsUrlHost(const std::string& host);

}  // namespace plimsoll::kube

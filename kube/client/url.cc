#include "kube/client/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include "absl/cleanup/cleanup.h"

namespace plimsoll::kube {
namespace {

std::string Part(CURLU* url, CURLUPart which) {
  char* text = nullptr;
  if (curl_url_get(url, which, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  const absl::Cleanup release = [text] { curl_free(text); };
  return text;
}

}  // namespace

std::optional<Url> Url::Parse(const std::string& text) {
  CURLU* parsed = curl_url();
  const absl::Cleanup release = [parsed] { curl_url_cleanup(parsed); };
  if (curl_url_set(parsed, CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  Url url{.scheme = Part(parsed, CURLUPART_SCHEME),
          .host = Part(parsed, CURLUPART_HOST),
          .port = Part(parsed, CURLUPART_PORT),
          .prefix = Part(parsed, CURLUPART_PATH)};
  if (url.scheme != "http" && !url.IsSecure()) return std::nullopt;
  while (url.prefix.ends_with('/')) url.prefix.pop_back();
  return url;
}

bool Url::IsLoopback() const {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

std::string AsUrlHost(const std::string& host) {
  return host.find(':') == std::string::npos || host.starts_with('[') ? host : "[" + host + "]";
}

}  // namespace plimsoll::kube

#include "kube/client/url.h"

#include "absl/cleanup/cleanup.h"

namespace plimsoll::kube {

std::string UrlPart(CURLU* url, CURLUPart which, unsigned flags) {
  char* text = nullptr;
  if (curl_url_get(url, which, &text, flags) != CURLUE_OK) return "";
  const absl::Cleanup release = [text] { curl_free(text); };
  return text;
}

std::optional<Url> Url::Parse(const std::string& text) {
  CURLU* parsed = curl_url();
  const absl::Cleanup release = [parsed] { curl_url_cleanup(parsed); };
  if (curl_url_set(parsed, CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  Url url{.scheme = UrlPart(parsed, CURLUPART_SCHEME),
          .host = UrlPart(parsed, CURLUPART_HOST),
          .port = UrlPart(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT),
          .prefix = UrlPart(parsed, CURLUPART_PATH)};
  if (url.scheme != "http" && !url.IsSecure()) return std::nullopt;
  while (url.prefix.ends_with('/')) url.prefix.pop_back();
  return url;
}

std::string AsUrlHost(const std::string& host) {
  return host.find(':') == std::string::npos || host.starts_with('[') ? host : "[" + host + "]";
}

}  // namespace plimsoll::kube

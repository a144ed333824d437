#include "kube/client/proxy.h"

#include <string>

#include "kube/client/kubeconfig.h"
#include "tests/client/folder.h"

namespace plimsoll::kube {
namespace {

std::string Route(const std::string& server, const ProxyVariables& variables) {
  return ProxyFor(Url::Parse(server).value(), variables).value();
}

TEST_CASE("NO_PROXY covers the servers that it does in Go") {
  const auto [no_proxy, server, direct] = GENERATE(table<std::string, std::string, bool>({
      {"", "api.corp.test", false},
      {",, ,:6443", "api.corp.test:6443", false},
      {"other.test, *", "api.corp.test", true},
      {"corp.test", "corp.test", true},
      {" CORP.test ", "api.Corp.test", true},
      {"corp.test", "notcorp.test", false},
      {".corp.test", "api.corp.test", true},
      {".corp.test", "corp.test", false},
      {"*.corp.test", "a.b.corp.test", true},
      {"*.corp.test", "corp.test", false},
      {"*corp.test", "api.corp.test", false},
      {"a.test b.test", "b.test", false},
      {"corp.test:6443", "api.corp.test:6443", true},
      {"corp.test:6443", "api.corp.test", false},
      {"corp.test:443", "api.corp.test", true},
      {"192.0.2.1", "192.0.2.1:6443", true},
      {"192.0.2.1:80", "192.0.2.1:6443", false},
      {".2.1,2.1", "192.0.2.1", false},
      {"192.0.2.0/25", "192.0.2.127", true},
      {"192.0.2.0/25", "192.0.2.128", false},
      {"192.0.2.1/33", "192.0.2.1", false},
      {"0.0.0.0/0", "192.0.2.1", true},
      {"0.0.0.0/0", "api.corp.test", false},
      {"0.0.0.0/0", "[2001:db8::1]", false},
      {"::/0", "192.0.2.1", false},
      {"2001:db8::/32", "[2001:db8::1]", true},
      {"2001:DB8:0::1", "[2001:db8::1]:6443", true},
      {"[2001:db8::1]:6443", "[2001:db8::1]:6443", true},
      {"[2001:db8::1]:6443", "[2001:db8::1]", false},
      {"", "localhost:6443", true},
      {"", "127.1.2.3", true},
      {"", "[::1]", true},
      {"", "[::ffff:127.0.0.1]", true},
      {"", "api.localhost", false},
  }));
  CAPTURE(no_proxy, server);
  CHECK(Route("https://" + server, {.https_proxy = "p.test:1", .no_proxy = no_proxy}).empty() ==
        direct);
}

TEST_CASE("each scheme has a proxy variable of its own") {
  CHECK(Route("https://a.test", {.http_proxy = "p.test:1"}).empty());
  CHECK(Route("http://a.test", {.https_proxy = "p.test:1"}).empty());
  CHECK(Route("http://a.test", {.http_proxy = "p.test:1"}) == "http://p.test:1/");
}

TEST_CASE("a proxy's URL has Go's defaults") {
  CHECK(ParseProxyUrl("p.test") == "http://p.test:80/");
  CHECK(ParseProxyUrl("https://p.test") == "https://p.test:443/");
  CHECK(ParseProxyUrl("me:p@ss@p.test:3128") == "http://me:p%40ss@p.test:3128/");
  CHECK(ParseProxyUrl("socks5://p.test:1") == "socks5h://p.test:1/");
}

TEST_CASE("a bad proxy variable is an error where it would be used, and is not quoted") {
  const Folder folder;
  const auto load = [&](const std::string& cluster) {
    return LoadConfig({.kubeconfig = folder.Kubeconfig(cluster, "")},
                      {.proxies = {.https_proxy = "gopher://me:SECRET@p.test"}});
  };
  const absl::Status error = load("server: 'https://a.test'").status();
  CHECK(absl::IsInvalidArgument(error));
  CHECK(Says(error, "HTTPS_PROXY must be"));
  CHECK_FALSE(Says(error, "SECRET"));
  CHECK(load("server: 'https://localhost'").value().proxy.empty());
  CHECK(load("server: 'https://localhost', proxy-url: 'http://own.test:1'").value().proxy ==
        "http://own.test:1/");
}

}  // namespace
}  // namespace plimsoll::kube

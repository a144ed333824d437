// The cloud-config file, mutual TLS, unix sockets, and plugins that are down or slow.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "cloudprovider/grpc/endpoint.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace plimsoll::testing {
namespace {

using cloudprovider::ConnectToPlugin;
using cloudprovider::LoadPluginConfig;
using cloudprovider::ServePlugin;
using cloudprovider::TlsFiles;

// Makes NAME.crt and NAME.key, signed by `authority` or else by itself.
TlsFiles MakeCertificate(const Scratch& dir, const std::string& name,
                         const std::string& authority = "",
                         const std::string& host = "IP:127.0.0.1") {
  std::string command =
      absl::StrCat("cd '", dir.Path(""), "' && openssl req -x509 -nodes -days 1 -newkey ec",
                   " -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=", name, " -keyout ", name,
                   ".key -out ", name, ".crt 2>>openssl.log");
  if (!authority.empty()) {
    absl::StrAppend(&command, " -CA ", authority, ".crt -CAkey ", authority,
                    ".key -addext subjectAltName=", host);
  }
  REQUIRE(std::system(command.c_str()) == 0);
  return {dir.Path(name + ".crt"), dir.Path(name + ".key"), dir.Path("ca.crt")};
}

TEST_CASE("a cloud-config is YAML or JSON, and needs only an address") {
  const Scratch dir;
  const auto plain =
      LoadPluginConfig(dir.Write("c", "address: plugin:8086\nother: [1]\ncacert: ''"));
  CHECK(plain.value().address == "plugin:8086");
  CHECK(plain->timeout == absl::Seconds(5));
  CHECK_FALSE(plain->tls.has_value());

  const auto json = LoadPluginConfig(
      dir.Write("c", R"({"address": "[fe80::1%eth0]:1", "grpc_timeout": "1m30s"})"));
  CHECK(json.value().timeout == absl::Seconds(90));

  const auto merged =
      LoadPluginConfig(dir.Write("c",
                                 "---\n# Empty.\n---\n<<: [{address: 'a:1', grpc_timeout: 2s}, "
                                 "{grpc_timeout: 3s}]\naddress: b:1"));
  CHECK(merged.value().address == "b:1");
  CHECK(merged->timeout == absl::Seconds(2));
}

TEST_CASE("a bad cloud-config names the file and the key") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"", "address: is required"},
      {"adress: a:1", "adress: unknown key; did you mean \"address\"?"},
      {"address: a:1\nCert: c.pem", "Cert: unknown key; did you mean \"cert\"?"},
      {"x: &tls {cert: /no/such.crt}\n<<: *tls\naddress: a:1", "cert: \"/no/such.crt\""},
      {"&all {<<: *all}", "line 1, column 11: an alias refers to itself"},
      {"address: plugin", "address: \"plugin\" must be HOST:PORT"},
      {"address: '::1:80'", "address: "},
      {"address: a:65536", "address: "},
      {"address: a:0", "address: "},
      {"address: http://a:1", "address: "},
      {"address: unix://run/s", "address: \"unix://run/s\" must be unix:///ABSOLUTE/PATH"},
      {"address: 'unix:'", "address: \"unix:\" names no socket"},
      {"address: unix:/a%20b", "address: \"unix:/a%20b\" must not have %"},
      {"address: dns://a/b:1", "address: \"dns://a/b:1\" must be dns:///HOST:PORT"},
      {"address: dns:///", "address: "},
      {"address: passthrough:///a", "address: "},
      {"address: [a, 1]", "address: must be a single value"},
      {"address: a:1\ngrpc_timeout: 5", "grpc_timeout: \"5\""},
      {"address: a:1\ngrpc_timeout: 0s", "grpc_timeout: "},
      {"address: a:1\ncert: /no/such.crt", "cert: \"/no/such.crt\": No such file"},
      {"address: a:1\ncacert: /no/such.crt", "cacert: \"/no/such.crt\": No such file"},
      {"address: a:1\nkey: k.pem", "cert: is required"},
      {"address: a:1\nkey: k.pem\ncacert: ca.pem", "cert: is required"},
      {",", "line 1, column 1: "},
      {"- a", "must be a mapping"},
      {"address: [", "line "},
  }));
  const Scratch dir;
  const std::string path = dir.Write("config.yaml", text);
  const absl::Status error = LoadPluginConfig(path).status();
  CAPTURE(text, error);
  CHECK(absl::IsInvalidArgument(error));
  CHECK(Says(error, path + ": " + complaint));
}

TEST_CASE("a cloud-config that is missing, a folder or enormous is refused") {
  const Scratch dir;
  CHECK(Says(LoadPluginConfig(dir.Path("none")).status(), "none: No such file"));
  CHECK(Says(LoadPluginConfig(dir.Path("")).status(), "Is a directory"));
  CHECK(
      Says(LoadPluginConfig(dir.Write("big", std::string(65 << 10, '#'))).status(), "65536 bytes"));
}

TEST_CASE("with mutual TLS each end insists on the authority") {
  const Scratch dir;
  MakeCertificate(dir, "ca");
  MakeCertificate(dir, "rival");
  const TlsFiles client = MakeCertificate(dir, "client", "ca");
  TestPlugin plugin;
  const auto serve = [&](const TlsFiles& tls) {
    return ServePlugin(plugin, {.address = "127.0.0.1:0", .tls = tls}).value();
  };
  const auto server = serve(MakeCertificate(dir, "server", "ca"));
  const auto call = [](const cloudprovider::PluginServer& to, const std::optional<TlsFiles>& tls) {
    return ConnectToPlugin({to.Address(), tls, kPatience}).value()->Refresh();
  };

  const std::string text =
      absl::StrCat("address: ", server->Address(), "\ncert: ", client.cert, "\nkey: ", client.key);
  const auto config = LoadPluginConfig(dir.Write("c", text + "\ncacert: " + client.cacert));
  CHECK(call(*server, config.value().tls).ok());
  CHECK(Says(LoadPluginConfig(dir.Write("c", text)).status(), "cacert: is required"));
  CHECK(Says(LoadPluginConfig(dir.Write("c", text + "\ncacert: " + dir.Path("c"))).status(),
             "is not a PEM file"));

  CHECK_FALSE(call(*server, std::nullopt).ok());
  CHECK_FALSE(call(*server, MakeCertificate(dir, "stranger", "rival")).ok());
  CHECK_FALSE(call(*serve(MakeCertificate(dir, "impostor", "rival")), client).ok());
  CHECK_FALSE(call(*serve(MakeCertificate(dir, "other", "ca", "DNS:other.test")), client).ok());
}

TEST_CASE("cacert alone uses TLS, and verifies the plugin") {
  const Scratch dir;
  MakeCertificate(dir, "ca");
  MakeCertificate(dir, "rival");
  const auto call = [&](const std::string& address) {
    const auto config = LoadPluginConfig(dir.Write(
        "c", "address: " + address + "\ngrpc_timeout: 1m\ncacert: " + dir.Path("ca.crt")));
    return ConnectToPlugin(config.value()).value()->Refresh();
  };
  // This server asks for no certificate, and has no calls to offer.
  const auto reaches = [&](const TlsFiles& files) {
    const cloudprovider::Pems pems = cloudprovider::ReadPems(files).value();
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({pems.key, pems.cert});
    grpc::CallbackGenericService nothing;
    int port = 0;
    const auto server = grpc::ServerBuilder()
                            .AddListeningPort("127.0.0.1:0", grpc::SslServerCredentials(tls), &port)
                            .RegisterCallbackGenericService(&nothing)
                            .BuildAndStart();
    return absl::IsUnimplemented(call(absl::StrCat("127.0.0.1:", port)));
  };
  CHECK(reaches(MakeCertificate(dir, "server", "ca")));
  CHECK_FALSE(reaches(MakeCertificate(dir, "impostor", "rival")));
  CHECK_FALSE(reaches(MakeCertificate(dir, "other", "ca", "DNS:other.test")));

  TestPlugin plaintext;
  CHECK(absl::IsUnavailable(call(plaintext.server->Address())));
}

TEST_CASE("an address may have a host name, no host, a bracketed IPv6 address, or a scheme") {
  TestPlugin plugin;
  const std::string address = plugin.server->Address();
  const std::string host = GENERATE("localhost", "", "[::ffff:127.0.0.1]", "dns:///localhost",
                                    "dns:127.0.0.1", "passthrough:///127.0.0.1");
  CHECK(Connect(host + address.substr(address.rfind(':')))->Refresh() == absl::OkStatus());
}

TEST_CASE("a dns target with no port has grpc-go's") {
  CHECK(cloudprovider::ParsePeerAddress("dns:///plugin").value().ToString() == "plugin:443");
  CHECK(cloudprovider::ParsePeerAddress("dns:8086").value().ToString() == "dns:8086");
}

TEST_CASE("a plugin may be on a unix socket, which goes when it stops") {
  const Scratch dir;
  const std::string path = dir.Path("a plugin.sock");
  TestPlugin plugin;
  auto server = ServePlugin(plugin, {.address = "unix:" + path}).value();
  CHECK(server->Address() == "unix://" + path);
  for (const std::string& address :
       {"unix://" + path, "unix:" + path, "unix:" + std::filesystem::relative(path).string()})
    CHECK(Connect(address)->Refresh() == absl::OkStatus());

  server.reset();
  CHECK_FALSE(std::filesystem::exists(path));
  CHECK(absl::IsUnavailable(Connect("unix:" + path)->Refresh()));

  server = ServePlugin(plugin, {.address = "unix-abstract:" + path}).value();
  CHECK(Connect(server->Address())->Refresh() == absl::OkStatus());
}

TEST_CASE("the server replaces a dead server's socket, and nothing else") {
  const Scratch dir;
  TestPlugin plugin;
  const auto serve = [&](const std::string& path) {
    return ServePlugin(plugin, {.address = "unix://" + path});
  };
  REQUIRE(mknod(dir.Path("s").c_str(), S_IFSOCK | S_IRWXU, 0) == 0);
  const auto first = serve(dir.Path("s")).value();
  CHECK(absl::IsUnavailable(serve(dir.Path("s")).status()));
  CHECK(Says(serve(dir.Path("s")).status(), "the socket is in use"));
  CHECK(Connect(first->Address())->Refresh().ok());

  CHECK(Says(serve(dir.Write("file", "")).status(), "not a socket"));
  CHECK(Says(serve(dir.Path("none/s")).status(), "folder cannot be written: No such file"));

  std::string longest = dir.Path("s");
  longest.resize(107, 's');
  CHECK(Connect(serve(longest).value()->Address())->Refresh().ok());
  CHECK(Says(serve(longest + "s").status(), "is too long"));
}

TEST_CASE("on a unix socket the plugin's certificate must name localhost") {
  const Scratch dir;
  MakeCertificate(dir, "ca");
  const TlsFiles client = MakeCertificate(dir, "client", "ca");
  TestPlugin plugin;
  const auto call = [&](const std::string& host) {
    const auto server = ServePlugin(plugin, {.address = "unix://" + dir.Path("s"),
                                             .tls = MakeCertificate(dir, "server", "ca", host)});
    return ConnectToPlugin({server.value()->Address(), client, kPatience}).value()->Refresh();
  };
  CHECK(call("DNS:localhost") == absl::OkStatus());
  CHECK_FALSE(call("DNS:other.test").ok());
}

TEST_CASE("an API server's refusal comes through a plugin whole") {
  TestPlugin plugin;
  plugin.failures["Refresh"] = absl::PermissionDeniedError(
      std::string(300, 'x') +
      " is forbidden: User \"u\" cannot list resource at the cluster scope");
  CHECK(Says(Connect(plugin.server->Address())->Refresh(), "at the cluster scope"));
}

TEST_CASE("a plugin that is down is named, with the call") {
  TestPlugin plugin;
  const std::string address = plugin.server->Address();
  plugin.server.reset();
  const absl::Status error = Connect(address)->TargetSize("a").status();
  CHECK(absl::IsUnavailable(error));
  CHECK(Says(error, "plugin " + address + ": NodeGroupTargetSize for \"a\": UNAVAILABLE"));
}

TEST_CASE("a call that outlasts the timeout ends, and names the setting") {
  absl::Notification release;
  TestPlugin plugin;
  plugin.before_answering = [&] { release.WaitForNotification(); };
  const absl::Status error =
      Connect(plugin.server->Address(), absl::Milliseconds(50))->IncreaseSize("a", 1);
  release.Notify();
  CHECK(absl::IsDeadlineExceeded(error));
  CHECK(Says(error, "grpc_timeout of 50ms"));
}

TEST_CASE("a plugin's error keeps its code, is not retried, and cannot drive the terminal") {
  TestPlugin plugin;
  plugin.increase = [](const std::string&, int32_t) { return absl::UnavailableError("\x1b[2Jno"); };
  const absl::Status error = Connect(plugin.server->Address())->IncreaseSize("a", 1);
  CHECK(absl::IsUnavailable(error));
  CHECK(Says(error, "2Jno"));
  CHECK_FALSE(Says(error, "\x1b"));
  CHECK(plugin.increases.size() == 1);
}

TEST_CASE("a proxy in the environment is not used") {
  TestPlugin plugin;
  TestPlugin not_a_proxy;
  setenv("grpc_proxy", ("http://" + not_a_proxy.server->Address()).c_str(), 1);
  setenv("no_grpc_proxy", "none.test", 1);
  CHECK(Connect(plugin.server->Address())->Refresh().ok());
  unsetenv("grpc_proxy");
  unsetenv("no_grpc_proxy");
}

TEST_CASE("the server refuses a port that is in use, and a bad address") {
  TestPlugin plugin;
  CHECK(absl::IsUnavailable(ServePlugin(plugin, {.address = plugin.server->Address()}).status()));
  CHECK(absl::IsInvalidArgument(ServePlugin(plugin, {.address = "8086"}).status()));
}

}  // namespace
}  // namespace plimsoll::testing

#include "autoscaler/reporting/http_server.h"

#include <array>
#include <future>

#include "tests/reporter/http_get.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using Page = HttpServer::Page;

// Thread-local data comes out of every thread's stack, and a library that an embedding program
// links may have over 100 KiB of it.
TEST_CASE("pages are served in a process with much thread-local data") {
  static thread_local std::array<volatile char, size_t{256} << 10> scratch;
  const auto page = [] {
    scratch.back() = 'x';
    return Page{200, {scratch.back()}};
  };
  const auto server = HttpServer::Start("127.0.0.1:0", {{"/", page}}).value();
  CHECK(HttpGet(server->address()) == "200 x");
}

TEST_CASE("a slow page does not hold up another") {
  std::promise<void> begun;
  std::promise<void> released;
  const auto slow = [&] {
    begun.set_value();
    released.get_future().wait();
    return Page{200, "slow"};
  };
  const auto quick = [] { return Page{500, "quick"}; };
  const auto server =
      HttpServer::Start("localhost:0", {{"/slow", slow}, {"/quick", quick}}).value();
  auto waiting = std::async(std::launch::async, HttpGet, server->address() + "/slow");
  REQUIRE(begun.get_future().wait_for(std::chrono::seconds(30)) == std::future_status::ready);
  CHECK(HttpGet(server->address() + "/quick?verbose") == "500 quick");
  released.set_value();
  CHECK(waiting.get() == "200 slow");
}

}  // namespace
}  // namespace plimsoll::autoscaler

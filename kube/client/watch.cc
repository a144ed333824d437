#include "kube/client/watch.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "base/clock.h"
#include "base/retry_delay.h"
#include "kube/client/watch_reader.h"

namespace plimsoll::kube {
namespace {

constexpr char kStillListing[] = "still listing ";
constexpr char kStillOpening[] = "still opening the watch of ";
constexpr int kPageSize = 500;
constexpr absl::Duration kPageTimeout = absl::Seconds(90);
constexpr absl::Duration kStreamedListTimeout = absl::Minutes(5);
// Shorter than client-go's, since a connection that has gone silent is noticed only at the end.
constexpr int kLeastWatchSeconds = 60;
constexpr absl::Duration kWatchSlack = absl::Seconds(15);
// After an outage the missed events come just after the watch opens.
constexpr absl::Duration kCatchUp = absl::Seconds(1);
// How long what is known stays good while the server has yet to accept the next watch.
constexpr absl::Duration kLongestGap = absl::Seconds(2);
constexpr absl::Duration kLookAgain = absl::Seconds(5);

// Where a list left off. The path is empty if the collection is not there.
struct Position {
  std::string path;
  std::string version;
  bool forbidden = false;
};

std::string SelectorQuery(const Collection& collection) {
  return collection.field_selector.empty() ? ""
                                           : "&fieldSelector=" + Escape(collection.field_selector);
}

// Returns the list's version. The client's own timeout bounds each page.
absl::StatusOr<std::string> ListPages(Client& client, const Collection& collection,
                                      const std::string& path, int limit, Watcher& watcher) {
  WatchReader reader(collection.kind, path, watcher);
  std::string next;
  watcher.BeginList();
  while (true) {
    const absl::StatusOr<std::string> body =
        client.Send({.path = absl::StrCat(path, "?limit=", limit, SelectorQuery(collection),
                                          next.empty() ? "" : "&continue=", Escape(next)),
                     .timeout = kPageTimeout});
    if (!body.ok()) return body.status();
    absl::StatusOr<std::string> token = reader.ReadPage(*body);
    if (!token.ok()) return token;
    next = *std::move(token);
    if (next.empty()) {
      watcher.EndList();
      return reader.version();
    }
  }
}

// The objects come as the first events of a watch, so memory holds one at a time.
absl::StatusOr<std::string> ListAsStream(Client& client, const Collection& collection,
                                         const std::string& path, const std::atomic<bool>& stop,
                                         Watcher& watcher) {
  WatchReader reader(collection.kind, path, watcher);
  reader.ExpectInitialEvents();
  watcher.BeginList();
  absl::Status error;
  const absl::Status ended = client.Stream(
      absl::StrCat(path,
                   "?watch=true&allowWatchBookmarks=true&sendInitialEvents=true"
                   "&resourceVersionMatch=NotOlderThan",
                   SelectorQuery(collection)),
      kStreamedListTimeout, stop, [] {},
      [&](std::string_view line) {
        error = reader.ReadEvent(line);
        return error.ok() && reader.in_initial_events();
      });
  error.Update(ended);
  if (!error.ok()) return error;
  if (reader.in_initial_events())
    return absl::UnavailableError("the list of " + path + " was cut short");
  watcher.EndList();
  return reader.version();
}

// For when pages take so long that the server forgets their version.
absl::StatusOr<std::string> ListAtOnce(Client& client, const Collection& collection,
                                       const std::string& path, const std::atomic<bool>& stop,
                                       Watcher& watcher) {
  absl::StatusOr<std::string> version = ListAsStream(client, collection, path, stop, watcher);
  if (version.ok() || absl::IsCancelled(version.status())) return version;
  // Not every server streams lists.
  return ListPages(client, collection, path, /*limit=*/0, watcher);
}

// `in_pages` is cleared if their continue token expires.
absl::StatusOr<Position> ListAll(Client& client, const Collection& collection, bool& in_pages,
                                 const std::atomic<bool>& stop, Watcher& watcher) {
  const absl::StatusOr<std::string> path =
      collection.locate ? collection.locate(client) : collection.path;
  if (!path.ok()) return path.status();
  bool forbidden = false;
  if (!path->empty()) {
    absl::StatusOr<std::string> version;
    if (in_pages) version = ListPages(client, collection, *path, kPageSize, watcher);
    if (absl::IsOutOfRange(version.status())) in_pages = false;
    if (!in_pages) version = ListAtOnce(client, collection, *path, stop, watcher);
    if (version.ok()) return Position{*path, *version};
    forbidden = absl::IsPermissionDenied(version.status());
    const bool withheld = forbidden || absl::IsNotFound(version.status());
    if (!withheld || !collection.optional) return version.status();
  }
  watcher.BeginList();
  watcher.EndList();
  return Position{.forbidden = forbidden};
}

}  // namespace

absl::Status List(Client& client, const Collection& collection, Watcher& watcher) {
  bool in_pages = true;
  const std::atomic<bool> never = false;
  return ListAll(client, collection, in_pages, never, watcher).status();
}

bool IsInProgress(const absl::Status& health) {
  return absl::StartsWith(health.message(), kStillListing) ||
         absl::StartsWith(health.message(), kStillOpening);
}

class Watch::Impl {
 public:
  Impl(Client& client, Collection collection, Watcher& watcher)
      : client_(client),
        collection_(std::move(collection)),
        watcher_(watcher),
        thread_([this] { Run(); }) {}
  ~Impl() {
    Stop();
    thread_.join();
  }

  void Stop() {
    if (!stop_.exchange(true)) stopping_.Notify();
  }

  absl::Status health() const {
    const std::lock_guard lock(mutex_);
    const absl::Duration now = Uptime();
    if (now < healthy_from_) return trouble_;
    return now < open_by_ ? absl::OkStatus() : NotOpen();
  }

  bool is_forbidden() const { return forbidden_; }

 private:
  absl::Status NotOpen() const {
    return absl::UnavailableError(kStillOpening + collection_.kind + " objects");
  }

  void NoteListed(absl::Duration as_of) {
    const std::lock_guard lock(mutex_);
    healthy_from_ = Uptime();
    open_by_ = as_of + kLongestGap;
  }

  void NoteClosed() {
    const std::lock_guard lock(mutex_);
    open_by_ = std::min(open_by_, Uptime() + kLongestGap);
  }

  void NoteOpen() {
    const std::lock_guard lock(mutex_);
    const absl::Duration now = Uptime();
    if (now < healthy_from_ || now >= open_by_) healthy_from_ = now + kCatchUp;
    if (now >= open_by_) trouble_ = NotOpen();
    open_by_ = absl::InfiniteDuration();
  }

  void Fail(absl::Status trouble) {
    {
      const std::lock_guard lock(mutex_);
      trouble_ = std::move(trouble);
      healthy_from_ = absl::InfiniteDuration();
    }
    stopping_.WaitForNotificationWithTimeout(retry_.Next() *
                                             std::uniform_real_distribution(1.0, 2.0)(random_));
  }

  absl::Status Follow(Position& position) {
    const int seconds =
        std::uniform_int_distribution(kLeastWatchSeconds, 2 * kLeastWatchSeconds)(random_);
    const absl::Duration began = Uptime();
    WatchReader reader(collection_.kind, position.path, watcher_, position.version);
    absl::Status error;
    const absl::Status ended = client_.Stream(
        absl::StrCat(position.path, "?watch=true&allowWatchBookmarks=true&timeoutSeconds=", seconds,
                     "&resourceVersion=", Escape(position.version), SelectorQuery(collection_)),
        absl::Seconds(seconds) + kWatchSlack, stop_, [&] { NoteOpen(); },
        [&](std::string_view line) {
          error = reader.ReadEvent(line);
          return error.ok();
        });
    position.version = reader.version();
    NoteClosed();
    const bool lasted = Uptime() - began >= kCatchUp;
    if (lasted) retry_.Reset();
    error.Update(ended);
    return error.ok() && !lasted
               ? absl::UnavailableError("the watch of " + position.path + " ended at once")
               : error;
  }

  void Run() {
    std::optional<Position> position;
    bool in_pages = true;
    bool just_listed = false;
    while (!stop_) {
      if (!position) {
        const absl::Duration began = Uptime();
        absl::StatusOr<Position> listed = ListAll(client_, collection_, in_pages, stop_, watcher_);
        if (!listed.ok()) {
          in_pages = true;  // It may be too large for one answer.
          Fail(listed.status());
          continue;
        }
        just_listed = true;
        forbidden_ = listed->forbidden;
        // Every page of a list is as old as the first.
        NoteListed(listed->path.empty() ? absl::InfiniteDuration() : began);
        position = *std::move(listed);
      }
      if (position->path.empty()) {
        position.reset();
        stopping_.WaitForNotificationWithTimeout(collection_.optional ? absl::Minutes(1)
                                                                      : kLookAgain);
        continue;
      }
      const std::string from = position->version;
      absl::Status ended = Follow(*position);
      // The pages outlasted the server's history of changes, and would do so again.
      if (just_listed && absl::IsOutOfRange(ended) && position->version == from) in_pages = false;
      just_listed = false;
      if (ended.ok()) continue;
      const bool can_resume = absl::IsUnavailable(ended) || absl::IsDeadlineExceeded(ended) ||
                              absl::IsResourceExhausted(ended);
      if (!can_resume) position.reset();
      Fail(std::move(ended));
    }
  }

  Client& client_;
  const Collection collection_;
  Watcher& watcher_;

  mutable std::mutex mutex_;
  absl::Status trouble_ = absl::UnavailableError(kStillListing + collection_.kind + " objects");
  absl::Duration healthy_from_ = absl::InfiniteDuration();  // Both by Uptime.
  absl::Duration open_by_ = absl::InfiniteDuration();

  std::atomic<bool> stop_ = false;
  std::atomic<bool> forbidden_ = false;
  absl::Notification stopping_;
  std::minstd_rand random_{std::random_device()()};
  RetryDelay retry_{absl::Milliseconds(400), absl::Seconds(5)};
  std::thread thread_;  // Last, so that all else is there when it starts.
};

Watch::Watch(Client& client, Collection collection, Watcher& watcher)
    : impl_(std::make_unique<Impl>(client, std::move(collection), watcher)) {}
Watch::~Watch() = default;
void Watch::Stop() { impl_->Stop(); }
absl::Status Watch::health() const { return impl_->health(); }
bool Watch::is_forbidden() const { return impl_->is_forbidden(); }

}  // namespace plimsoll::kube

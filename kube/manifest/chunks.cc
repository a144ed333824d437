#include "kube/manifest/chunks.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "kube/manifest/file_text.h"

namespace plimsoll::kube {
namespace {

// Growing late would hold two copies of the largest array, so this expects the chunks that are left
// to be like this one. Pages that stay unused cost nothing.
template <typename T>
void MakeRoom(std::vector<T>& all, size_t in_chunk, size_t chunks_left, size_t room) {
  if (all.size() + in_chunk <= all.capacity()) return;
  all.reserve(
      std::min(2 * all.size() + in_chunk * (chunks_left + chunks_left / 2), room + in_chunk));
  PreferHugePages(all.data(), all.capacity() * sizeof(T));
}

// Adds each chunk to the result as soon as those before it have been.
class Joiner {
 public:
  Joiner(size_t count, size_t room) : room_(room), waiting_(count) {}

  bool stopped() const { return stopped_; }

  void Deliver(size_t chunk, absl::StatusOr<ObjectSet> decoded) {
    Chunk delivered = std::make_unique<absl::StatusOr<ObjectSet>>(std::move(decoded));
    std::unique_lock lock(mutex_);
    waiting_[chunk] = std::move(delivered);
    // The next chunk's place stays empty while one thread joins it, which keeps the others out.
    while (!stopped_ && joined_ < waiting_.size() && waiting_[joined_]) {
      Chunk next = std::move(waiting_[joined_]);
      const size_t left = waiting_.size() - joined_;
      lock.unlock();
      Join(std::move(next), left);
      lock.lock();
      ++joined_;
    }
  }

  absl::StatusOr<ObjectSet> Result() && { return std::move(result_); }

 private:
  using Chunk = std::unique_ptr<absl::StatusOr<ObjectSet>>;

  void Join(Chunk chunk, size_t chunks_left) {
    if (!chunk->ok()) {
      result_ = chunk->status();
      stopped_ = true;
      return;
    }
    const size_t pods = (*chunk)->pod_admissions.size();
    MakeRoom(result_->manifests.objects.pods, pods, chunks_left, room_);
    MakeRoom(result_->pod_admissions, pods, chunks_left, room_);
    Append(*std::move(*chunk), *result_);
    if (CountObjects(*result_) > room_) stopped_ = true;
  }

  const size_t room_;
  std::atomic<bool> stopped_ = false;
  absl::StatusOr<ObjectSet> result_ = ObjectSet();

  std::mutex mutex_;  // Guards the rest.
  std::vector<Chunk> waiting_;
  size_t joined_ = 0;
};

}  // namespace

absl::StatusOr<ObjectSet> DecodeChunks(
    size_t count, int threads, size_t room,
    absl::FunctionRef<absl::StatusOr<ObjectSet>(size_t, int)> decode) {
  Joiner joiner(count, room);
  ParallelFor(count, threads, [&](size_t chunk, int worker) {
    if (!joiner.stopped()) joiner.Deliver(chunk, decode(chunk, worker));
  });
  return std::move(joiner).Result();
}

}  // namespace plimsoll::kube

#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "autoscaler/reporting/status_text.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Keeps the status ConfigMap up to date from a thread of its own. Thread-safe.
class StatusWriter {
 public:
  StatusWriter(kube::Client& client, std::string namespace_name, std::string name);
  // Cancels the client's lane for status.
  ~StatusWriter();

  void Publish(const LoopStatus& status);
  // Sets the status's `message`. It is written once even while paused.
  void SetMessage(std::vector<std::string> lines);
  // Writes nothing until the next Publish or SetMessage.
  void Pause();
  // Its uid is empty if no write has succeeded. Waits a moment for the first.
  kube::ObjectMeta Identity();
  // Stops for good, and deletes the ConfigMap.
  void Withdraw();

 private:
  void Run();
  void Stop();
  std::optional<StatusText> Next(bool failed);
  // Returns the ConfigMap's uid.
  absl::StatusOr<std::string> Write(const StatusText& text);

  kube::Client& client_;
  const std::string namespace_name_, name_;
  const std::string collection_path_, path_;
  std::mutex mutex_;
  std::condition_variable wake_;
  StatusText text_;
  std::string uid_;
  bool changed_ = true;
  bool tried_ = false;
  bool paused_ = false;
  bool message_is_due_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace plimsoll::autoscaler

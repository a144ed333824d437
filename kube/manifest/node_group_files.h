#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/kube/price_list.h"

namespace plimsoll::kube {

// The NodeGroups and PriceLists in some files and folders, read again when those change. Not
// thread-safe.
//
// A file that is cut short at the end of a line is still valid YAML, and a variant that is missing
// from it would lower a charge. So a change counts once the files have been left alone for
// kReadAfter, and a variant that it removes stays until they have been for kRemoveAfter.
class NodeGroupFiles {
 public:
  using Groups = std::shared_ptr<const std::vector<NodeGroupManifest>>;
  using PriceLists = std::shared_ptr<const std::vector<PriceList>>;
  // Told the outcome of reading, once for each change to the files.
  using Listener = std::function<void(const absl::Status&)>;

  static constexpr absl::Duration kReadAfter = absl::Seconds(1);
  static constexpr absl::Duration kRemoveAfter = absl::Seconds(30);

  // Each file must have one of the two kinds, and no other. `price_csvs` are paths too. A
  // failure is InvalidArgument.
  static absl::StatusOr<NodeGroupFiles> Open(std::vector<std::string> paths, Listener listener,
                                             std::vector<std::string> price_csvs = {});

  // What the files last held without a fault. The pointer changes only when they do. `uptime` is
  // by a monotonic clock.
  Groups Current(absl::Time now, absl::Duration uptime);
  // Likewise, as of the last call of Current.
  const PriceLists& price_lists() const { return price_lists_; }
  // Those of the last reading of the spreadsheets, once.
  std::vector<std::string> TakeWarnings() { return std::exchange(warnings_, {}); }

 private:
  std::vector<std::string> AllPaths() const;

  std::vector<std::string> paths_;
  std::vector<std::string> price_csvs_;
  PriceLists price_lists_;
  std::vector<std::string> warnings_;
  Listener listener_;
  Groups current_;
  Groups after_removals_;  // Set while `current_` keeps variants that the files have lost.

  std::string version_;  // Of the files, when last looked at.
  absl::Duration seen_at_;
  bool unread_ = false;
};

}  // namespace plimsoll::kube

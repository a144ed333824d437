// How one collection's changes get from its watch's thread into a list of objects.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/change_log.h"
#include "kube/client/watch.h"
#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/workload.h"

namespace plimsoll::kube {

// What has changed in some stores, for a reader that keeps what it has worked out from them.
struct StoreChanges {
  ChangeLog pods;
  uint64_t major = 0;  // Rises with each other change, unless IsMinor.
};

// Whether only numbers have changed, as they do whenever pods come and go.
template <typename T>
bool IsMinor(const T& /*before*/, const T& /*now*/) {
  return false;
}

inline bool IsMinor(const PodDisruptionBudget& before, const PodDisruptionBudget& now) {
  return before.selector == now.selector;
}

inline bool IsMinor(const Workload& before, const Workload& now) {
  return now.kind != "DaemonSet" && (before.replicas == 0) == (now.replicas == 0) &&
         before.update_revision == now.update_revision &&
         before.pod_template.spec == now.pod_template.spec;
}

// A list with an index. Several kinds may share one, so a key starts with its kind.
template <typename T>
class Store {
 public:
  explicit Store(std::vector<T>& objects, StoreChanges* changes = nullptr)
      : objects_(objects), changes_(changes) {}

  // Each returns whether anything that a decision reads has changed.
  bool Put(const std::string& key, T object) {
    const auto [entry, added] = positions_.try_emplace(key, objects_.size());
    if (added) {
      keys_.push_back(key);
      objects_.push_back(std::move(object));
      Note(objects_.size() - 1);
      return true;
    }
    T& old = objects_[entry->second];
    if constexpr (requires { old.pool_drivers; }) object.pool_drivers = old.pool_drivers;
    bool changed = object.meta.generation == 0 || object.meta.generation != old.meta.generation ||
                   object.meta.uid != old.meta.uid;
    if constexpr (std::equality_comparable<T>) {
      // Readers may still point into it.
      if (object == old) return false;
      changed = true;
    }
    if constexpr (requires { old.disruptions_allowed; })
      changed = changed || object.disruptions_allowed != old.disruptions_allowed;
    if constexpr (requires { old.update_revision; })
      changed = changed || object.update_revision != old.update_revision;
    // An annotation can change a quota's limits, and leaves its generation alone.
    if constexpr (requires { old.exempt; })
      changed = changed || object.soft != old.soft || object.hard != old.hard ||
                object.exempt != old.exempt;
    if (changed && !IsMinor(old, object)) Note(entry->second);
    old = std::move(object);
    return changed;
  }

  bool Erase(const std::string& key) {
    const auto entry = positions_.find(key);
    if (entry == positions_.end()) return false;
    const size_t position = entry->second;
    positions_.erase(entry);
    Note(position);
    Note(objects_.size() - 1);
    if (position + 1 < objects_.size()) {
      objects_[position] = std::move(objects_.back());
      keys_[position] = std::move(keys_.back());
      positions_[keys_[position]] = position;
    }
    objects_.pop_back();
    keys_.pop_back();
    return true;
  }

  bool EraseKind(const std::string& prefix) {
    bool any = false;
    for (size_t i = keys_.size(); i-- > 0;) {
      if (keys_[i].starts_with(prefix)) any = Erase(std::string(keys_[i]));
    }
    return any;
  }

  void Reserve(size_t more) { objects_.reserve(objects_.size() + more); }

 private:
  void Note(size_t position) {
    if (changes_ == nullptr) return;
    if constexpr (std::is_same_v<T, Pod>) {
      changes_->pods.Add(position);
    } else {
      ++changes_->major;
    }
  }

  std::vector<T>& objects_;
  StoreChanges* changes_;
  std::vector<std::string> keys_;
  absl::flat_hash_map<std::string, size_t> positions_;
};

class AnyInformer : public Watcher {
 public:
  // Brings the store up to date, from the thread that owns it. Returns whether it changed.
  virtual bool Deliver() = 0;
};

// Called on the watch's thread, before the store has the change. Any may be null.
template <typename T>
struct Listener {
  std::function<void(const std::vector<T>&)> replaced;
  std::function<void(const T&)> put;
  std::function<void(const T&)> deleted;
};

template <typename T>
class Informer : public AnyInformer {
 public:
  using Decode = std::function<T(Field, const Document&)>;

  Informer(const std::string& kind, Store<T>& store, Decode decode, Listener<T> listener)
      : prefix_(kind + '/'),
        store_(store),
        decode_(std::move(decode)),
        listener_(std::move(listener)) {}

  void BeginList() override { listing_.clear(); }

  void EndList() override {
    if (listener_.replaced) listener_.replaced(listing_);
    const std::lock_guard lock(mutex_);
    listed_ = std::exchange(listing_, {});
    changes_.clear();
  }

  void See(Change change, Field field, const Document& document) override {
    T object = decode_(field, document);
    if (change == Change::kListed) return listing_.push_back(std::move(object));
    const auto& tell = change == Change::kPut ? listener_.put : listener_.deleted;
    if (tell) tell(object);
    const std::lock_guard lock(mutex_);
    std::optional<T>& latest = changes_[KeyOf(object)];
    latest = change == Change::kPut ? std::optional(std::move(object)) : std::nullopt;
  }

  bool Deliver() override {
    auto [listed, changes] = Take();
    bool changed = false;
    if (listed) {
      changed = store_.EraseKind(prefix_) || !listed->empty();
      store_.Reserve(listed->size());
      for (T& object : *listed) {
        const std::string key = KeyOf(object);
        store_.Put(key, std::move(object));
      }
    }
    for (auto& [key, object] : changes)
      changed |= object ? store_.Put(key, *std::move(object)) : store_.Erase(key);
    return changed;
  }

 protected:
  // The last list that is not yet delivered, and the changes since.
  auto Take() {
    const std::lock_guard lock(mutex_);
    return std::pair(std::exchange(listed_, std::nullopt), std::exchange(changes_, {}));
  }

  std::string KeyOf(const T& object) const { return prefix_ + QualifiedName(object.meta); }

 private:
  const std::string prefix_;
  Store<T>& store_;
  const Decode decode_;
  const Listener<T> listener_;
  std::vector<T> listing_;

  std::mutex mutex_;
  std::optional<std::vector<T>> listed_;
  std::map<std::string, std::optional<T>> changes_;  // Since then. Nothing for one that is deleted.
};

}  // namespace plimsoll::kube

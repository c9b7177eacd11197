#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/base/mutex.h"

namespace memprofd {

// A value that the first caller builds while the others wait. An Error that another try would repeat is kept and
// thrown to every caller, so a damaged file is not read again for each request. After any other failure, such as
// the builder's client leaving, the next caller builds.
template <typename T>
class Lazy {
 public:
  // Null until the value is there. Never waits.
  const T* Peek() const { return is_built_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

  // `stop` ends the wait for another thread's build. The build has to heed it by itself.
  template <typename Build>
  const T& Get(Build build, const std::stop_token& stop = {}) const {
    if (const T* value = Peek()) return *value;
    if (StartBuild(stop)) {
      std::optional<Error> permanent_error;
      const BuildGuard guard{*this, permanent_error};
      try {
        value_.emplace(build());
        is_built_.store(true, std::memory_order_release);
      } catch (const Error& error) {
        if (!error.is_transient()) permanent_error = error;
        throw;
      }
    }
    return *value_;
  }

 private:
  struct BuildGuard {
    const Lazy& lazy;
    std::optional<Error>& error;

    ~BuildGuard() {
      const Lock lock(lazy.mutex_);
      lazy.error_ = std::move(error);
      lazy.is_building_ = false;
      lazy.build_ended_.notify_all();
    }
  };

  // Waits for another thread's build, and returns whether the caller has to build.
  bool StartBuild(const std::stop_token& stop) const {
    const Lock lock(mutex_);
    if (!build_ended_.wait(mutex_, stop, [this]() REQUIRES(mutex_) { return !is_building_; })) ThrowIfStopped(stop);
    if (error_) throw Error(*error_);
    is_building_ = Peek() == nullptr;
    return is_building_;
  }

  mutable Mutex mutex_;
  mutable std::condition_variable_any build_ended_;
  mutable bool is_building_ GUARDED_BY(mutex_) = false;
  mutable std::optional<Error> error_ GUARDED_BY(mutex_);
  mutable std::optional<T> value_;  // The builder's alone until `is_built_`.
  mutable std::atomic<bool> is_built_ = false;
};

// One Lazy for each key, which lasts while anyone holds its value or waits for it. So callers that overlap share one
// build. It has to outlive the values.
template <typename T>
class LazyByKey {
 public:
  template <typename Build>
  std::shared_ptr<const T> Get(std::string key, Build build, const std::stop_token& stop = {}) {
    const std::shared_ptr<const Entry> entry = Join(std::move(key));
    return {entry, &entry->lazy.Get(std::move(build), stop)};
  }

 private:
  struct Entry {
    Entry(LazyByKey& of, std::string under) : owner(of), key(std::move(under)) {}
    ~Entry() { owner.Forget(key); }

    LazyByKey& owner;
    const std::string key;
    Lazy<T> lazy;
  };

  std::shared_ptr<const Entry> Join(std::string key) {
    const Lock lock(mutex_);
    std::weak_ptr<const Entry>& known = entries_[key];
    std::shared_ptr<const Entry> entry = known.lock();
    if (entry == nullptr) known = entry = std::make_shared<const Entry>(*this, std::move(key));
    return entry;
  }

  void Forget(const std::string& key) {
    const Lock lock(mutex_);
    // A new caller may have taken the key already.
    if (const auto found = entries_.find(key); found != entries_.end() && found->second.expired())
      entries_.erase(found);
  }

  Mutex mutex_;
  std::map<std::string, std::weak_ptr<const Entry>> entries_ GUARDED_BY(mutex_);
};

}  // namespace memprofd

#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver::server {

/// Keeps the last few results that a page will come back for. Thread-safe.
template <typename T>
class Shelf {
 public:
  /// `noun` is what the user calls one.
  Shelf(std::string noun, std::size_t capacity) : noun_(std::move(noun)), capacity_(capacity) {}

  /// Gives its id, and lets go of the one that has been unused for longest.
  std::string Put(std::shared_ptr<T> item) {
    const std::lock_guard lock(mutex_);
    items_.emplace_front(RandomUuid(), std::move(item));
    if (items_.size() > capacity_) items_.pop_back();
    return items_.front().first;
  }

  /// Throws kNotFound.
  std::shared_ptr<T> Get(const std::string& id) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(items_, id, &Entry::first);
    if (found == items_.end()) {
      throw Error(ErrorCode::kNotFound, Format("this {} is no longer kept", noun_),
                  Format("reload the page; only the last {} are kept", capacity_));
    }
    std::rotate(items_.begin(), found, found + 1);
    return items_.front().second;
  }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<T>>;

  std::string noun_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::deque<Entry> items_;
};

}  // namespace upriver::server

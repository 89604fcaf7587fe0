#pragma once

#include <atomic>
#include <memory>
#include <utility>

// A forked process inherits its parent's objects, but not their threads, and it shares their sockets and
// temporary files with the parent. It must neither use such an object nor destroy it: the destructor would
// wait for threads that do not exist, or remove what the parent still needs. So the child leaves it alone for
// good.

namespace upriver {

/// How many forks lie between the first process that asked and this one. Unlike a process id, it cannot come
/// round again in a descendant.
int ForksSoFar();

/// Remembers the process in which it was made.
class HomeProcess {
 public:
  HomeProcess();

  /// False in a process that was forked from that one.
  bool is_current() const;
  /// Throws in such a process. For results that are still being computed.
  void Require() const;

 private:
  int forks_;
};

/// Like `std::make_shared`, but a forked process never destroys the object.
template <typename T, typename... Args>
std::shared_ptr<T> MakeProcessBound(Args&&... arguments) {
  return std::shared_ptr<T>(new T(std::forward<Args>(arguments)...), [home = HomeProcess()](T* object) {
    if (home.is_current()) delete object;
  });
}

/// A `T` of which each process gets its own. Thread-safe, and without a lock, which a fork could leave held.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  ~PerProcess() {
    const Slot* slot = slot_;
    if (slot != nullptr && slot->home.is_current()) delete slot;
  }

  /// The first call in each process makes it from `arguments`. Threads that race may make one to spare.
  template <typename... Args>
  std::shared_ptr<T> Get(const Args&... arguments) {
    Slot* slot = slot_;
    if (slot != nullptr && slot->home.is_current()) return slot->value;
    auto fresh = std::make_unique<Slot>(std::make_shared<T>(arguments...));
    if (!slot_.compare_exchange_strong(slot, fresh.get())) return slot->value;
    return fresh.release()->value;
  }

 private:
  struct Slot {
    std::shared_ptr<T> value;
    HomeProcess home;
  };

  std::atomic<Slot*> slot_ = nullptr;
};

}  // namespace upriver

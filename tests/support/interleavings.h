#pragma once

#include <array>
#include <functional>
#include <memory>

#include "support/sandbox.h"

namespace upriver {

/// Two processes at work on one folder.
struct Race {
  /// Puts the folder back as it was.
  std::function<void()> reset;
  /// Each makes its storage calls one at a time, through the store it is given, and throws nothing.
  std::array<std::function<void(const StorePtr&)>, 2> actors;
  /// After each call that changes a file, with both actors at rest: as if they were killed there.
  std::function<void()> check_step;
  std::function<void()> check_end;
};

/// Runs the race once for every order of its storage calls, counting as one order those that only swap calls
/// which cannot affect each other. Stops at the first failure, and prints its calls. Gives the number of
/// orders.
int TryEveryInterleaving(Sandbox& sandbox, const Race& race);

}  // namespace upriver

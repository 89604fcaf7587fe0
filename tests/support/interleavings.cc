#include "support/interleavings.h"

#include <algorithm>
#include <optional>
#include <semaphore>
#include <set>
#include <thread>

#include "base/text.h"

namespace upriver {
namespace {

struct Step {
  int actor = 0;
  StoreCall call;
};

/// Whose turn each call is. Past its end, the first actor that has a call left goes on.
using Schedule = std::vector<int>;

bool Writes(const StoreCall& call) {
  return call.method != "Stat" && call.method != "Get" && call.method != "Open" && call.method != "List";
}

bool Affects(const StoreCall& write, const StoreCall& other) {
  return Writes(write) && write.location.starts_with(other.location) &&
         (write.location.size() == other.location.size() || write.location[other.location.size()] == '/');
}

bool Conflict(const Step& a, const Step& b) {
  return a.actor != b.actor && (Affects(a.call, b.call) || Affects(b.call, a.call));
}

/// A thread that stops before each storage call.
class Actor {
 public:
  Actor(const std::shared_ptr<HookedStore>& store, const std::function<void(const StorePtr&)>& body) {
    store->before = [this](const StoreCall& call) {
      next = call;
      stopped_.release();
      go_.acquire();
    };
    thread_ = std::jthread([this, store, &body] {
      body(store);
      next.reset();
      stopped_.release();
    });
    stopped_.acquire();
  }

  void MakeCall() {
    go_.release();
    stopped_.acquire();
  }

  std::optional<StoreCall> next;

 private:
  std::binary_semaphore go_{0};
  std::binary_semaphore stopped_{0};
  std::jthread thread_;
};

std::vector<Step> Run(Sandbox& sandbox, const Race& race, const Schedule& schedule) {
  race.reset();
  std::array<Actor, 2> actors = {Actor(sandbox.NewStore(), race.actors[0]),
                                 Actor(sandbox.NewStore(), race.actors[1])};
  std::vector<Step> steps;
  while (actors[0].next || actors[1].next) {
    int turn = steps.size() < schedule.size() ? schedule[steps.size()] : 0;
    if (!actors[turn].next) turn = 1 - turn;
    steps.push_back({turn, *actors[turn].next});
    actors[turn].MakeCall();
    if (Writes(steps.back().call)) {
      EXPECT_NO_THROW(race.check_step()) << "after call " << steps.size();
    }
  }
  EXPECT_NO_THROW(race.check_end());
  return steps;
}

/// The same for all orders that count as one: for each actor's calls, the other's last that had to come
/// first.
std::array<std::vector<int>, 2> Signature(const std::vector<Step>& steps) {
  std::array<std::vector<int>, 2> waits;
  for (std::size_t j = 0; j < steps.size(); ++j) {
    std::vector<int>& own = waits[steps[j].actor];
    int needed = own.empty() ? 0 : own.back();
    for (int i = 0, seen = 0; i < static_cast<int>(j); ++i) {
      seen += steps[i].actor != steps[j].actor ? 1 : 0;
      if (Conflict(steps[i], steps[j])) needed = std::max(needed, seen);
    }
    own.push_back(needed);
  }
  return waits;
}

/// The start of an order in which call `j` overtakes the last call that it conflicts with, if it can.
std::optional<std::vector<Step>> Overtake(const std::vector<Step>& steps, std::size_t j) {
  std::size_t i = j;
  while (i > 0 && !Conflict(steps[i - 1], steps[j])) --i;
  if (i-- == 0) return std::nullopt;
  std::vector<Step> start(steps.begin(), steps.begin() + i);
  for (std::size_t k = i + 1; k <= j; ++k) {
    if (steps[k].actor != steps[j].actor) continue;
    const auto holds_back = [&](const Step& step) { return Conflict(step, steps[k]); };
    if (k < j && std::any_of(steps.begin() + i, steps.begin() + k, holds_back)) return std::nullopt;
    start.push_back(steps[k]);
  }
  return start;
}

}  // namespace

// Dynamic partial-order reduction: any order can be reached from any other by such overtakings.
int TryEveryInterleaving(Sandbox& sandbox, const Race& race) {
  std::set<std::array<std::vector<int>, 2>> started;
  std::set<std::array<std::vector<int>, 2>> orders;
  for (std::vector<Schedule> waiting = {{}}; !waiting.empty();) {
    const Schedule schedule = std::move(waiting.back());
    waiting.pop_back();
    const std::vector<Step> steps = Run(sandbox, race, schedule);
    if (::testing::Test::HasFailure()) {
      std::string calls;
      for (const Step& step : steps)
        calls += Format("{} {} {}\n", step.actor, step.call.method, step.call.location);
      ADD_FAILURE() << "in this order of calls:\n" << calls;
      break;
    }
    const auto whole = Signature(steps);
    orders.insert(whole);
    std::array<std::vector<int>, 2> part;
    for (const Step& step : steps) {
      part[step.actor].push_back(whole[step.actor][part[step.actor].size()]);
      started.insert(part);
    }
    for (std::size_t j = 0; j < steps.size(); ++j) {
      const auto start = Overtake(steps, j);
      if (!start || !started.insert(Signature(*start)).second) continue;
      Schedule& next = waiting.emplace_back();
      for (const Step& step : *start) next.push_back(step.actor);
    }
  }
  return static_cast<int>(orders.size());
}

}  // namespace upriver

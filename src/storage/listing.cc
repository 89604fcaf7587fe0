#include "storage/listing.h"

#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/text.h"

namespace upriver {
namespace {

constexpr int kPagesAtOnce = 12;

/// The digits with which a key goes on after the prefix.
std::string_view NumberIn(std::string_view key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return {};
  key.remove_prefix(prefix.size());
  return key.substr(0, key.find_first_not_of("0123456789"));
}

/// Keys at which the pages after the next one may begin, going by the numbers that this full page spans.
std::vector<std::string> GuessPageStarts(std::span<const ObjectInfo> page, const std::string& prefix) {
  if (page.empty()) return {};
  const std::string_view first_digits = NumberIn(page.front().name, prefix);
  const std::string_view last_digits = NumberIn(page.back().name, prefix);
  const auto first = ParseInt(first_digits);
  const auto last = ParseInt(last_digits);
  if (!first || !last || first_digits.size() != last_digits.size() || *last > INT64_MAX / (2 * kPagesAtOnce))
    return {};
  // A little short, so that pages overlap even where the files lie closer together than here.
  const std::int64_t stride = *last - *first - (*last - *first) / 32;
  std::vector<std::string> starts;
  for (int i = 1; stride > 0 && i < kPagesAtOnce; ++i)
    starts.push_back(Format("{}{:0{}}", prefix, *last + i * stride, last_digits.size()));
  return starts;
}

/// A listing so far, which lacks no key up to its last.
class PageChain {
 public:
  PageChain(const ListRequest& first, ListPage page) : next_(first) { Follow(std::move(page)); }

  bool has_ended() const { return next_.token.empty(); }
  const ListRequest& next() const { return next_; }
  bool Reaches(const std::string& key) const { return last_key_ >= key; }
  /// Empty unless the store lists in order of key, as S3's directory buckets do not.
  std::vector<std::string> Guesses() const {
    const auto page = std::span(entries_).last(last_page_size_);
    if (!std::ranges::is_sorted(page, {}, &ObjectInfo::name)) return {};
    return GuessPageStarts(page, next_.prefix);
  }

  /// Takes the answer to `next()`.
  void Follow(ListPage page) {
    last_page_size_ = page.entries.size();
    for (ObjectInfo& entry : page.entries) {
      if (entry.name > last_key_) last_key_ = entry.name;
      entries_.push_back(std::move(entry));
    }
    next_.token = std::move(page.next_token);
  }

  /// Takes a page that began at a key which the chain reaches. False if it was of no use.
  bool Join(const ListRequest& request, ListPage page) {
    std::erase_if(page.entries, [&](const ObjectInfo& entry) { return entry.name <= last_key_; });
    if (page.entries.empty()) return false;
    next_ = request;
    Follow(std::move(page));
    return true;
  }

  std::vector<ObjectInfo> Finish() { return std::move(entries_); }

 private:
  ListRequest next_;
  std::vector<ObjectInfo> entries_;
  std::size_t last_page_size_ = 0;
  std::string last_key_;
};

}  // namespace

std::vector<ObjectInfo> ListAllPages(const ListRequest& first, bool may_guess,
                                     const std::function<ListPage(const ListRequest&)>& fetch) {
  PageChain chain(first, fetch(first));
  while (!chain.has_ended()) {
    std::vector requests = {chain.next()};
    if (may_guess) {
      for (std::string& start : chain.Guesses())
        requests.push_back({first.prefix, std::move(start), first.recursive});
    }
    std::vector<ListPage> pages(requests.size());
    ParallelFor(requests.size(), kPagesAtOnce, [&](std::size_t i) { pages[i] = fetch(requests[i]); });
    chain.Follow(std::move(pages[0]));
    bool has_paid = false;
    for (std::size_t i = 1; i < requests.size(); ++i) {
      while (!chain.has_ended() && !chain.Reaches(requests[i].start_after)) chain.Follow(fetch(chain.next()));
      if (!chain.has_ended() && chain.Join(requests[i], std::move(pages[i]))) has_paid = true;
    }
    may_guess = has_paid;
  }
  return chain.Finish();
}

}  // namespace upriver

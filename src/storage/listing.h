#pragma once

#include <functional>
#include <vector>

#include "storage/bucket.h"

namespace upriver {

/// The entries of all the pages of a listing. `fetch` makes one request, and is called from several threads.
///
/// Each page names the next, so a long listing would cost a round trip for every page. But where keys are
/// numbered, as a log's are, one page tells roughly where the following ones begin. With `may_guess`, those
/// are asked for all at once. A guessed page is used only if it begins within what has been listed, so a
/// wrong guess costs a request and never a key.
std::vector<ObjectInfo> ListAllPages(const ListRequest& first, bool may_guess,
                                     const std::function<ListPage(const ListRequest&)>& fetch);

}  // namespace upriver

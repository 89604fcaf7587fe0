#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/stream.h"
#include "base/time.h"
#include "render/page_json.h"
#include "upriver/error.h"

namespace upriver::server {

/// An object for each row, for a result that is about a table rather than from it. Long text is cut.
PageJson RecordsJson(const Stream& rows, const Zone& zone);

/// `{columns, rows, more}`, with cells as text. It stops at `most_rows`, or sooner if they are wide.
/// With a key, `wheres` has a condition for each row that picks it.
PageJson GridJson(const Stream& rows, std::int64_t most_rows, const Zone& zone,
                  const std::vector<std::string>& key = {});

PageJson TextsJson(const std::vector<std::string>& texts);
PageJson ErrorJson(const Error& error);

}  // namespace upriver::server

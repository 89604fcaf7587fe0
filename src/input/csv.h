#pragma once

#include "base/stream.h"
#include "input/bytes.h"
#include "input/text_column.h"

namespace upriver::input {

/// Shows `columns` every value of the file. The result opens the rows once `columns` has settled.
std::function<Stream()> SurveyCsv(const ContextPtr& context, const Bytes& bytes, const InputOptions& options,
                                  const Type* wanted, const std::shared_ptr<TextColumn>& columns);

}  // namespace upriver::input

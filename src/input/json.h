#pragma once

#include "base/stream.h"
#include "input/bytes.h"
#include "input/text_column.h"

namespace upriver::input {

/// Shows `columns` every value of an array of objects, or of objects one after another. The result opens the
/// rows once `columns` has settled.
std::function<Stream()> SurveyJson(const ContextPtr& context, const Bytes& bytes,
                                   const std::shared_ptr<TextColumn>& columns);

// For one value that is an object or an array.
void ObserveJson(TextColumn& column, std::string_view json, const Place& place);
void AppendJson(TextColumn& column, arrow::ArrayBuilder& builder, std::string_view json, const Place& place);

}  // namespace upriver::input

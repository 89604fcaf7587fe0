#include "sql/constant.h"

#include <arrow/array/array_nested.h>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/arrow_types.h"
#include "table/reference.h"

namespace upriver {

Constant::Constant(const Queries& queries, const std::string& expression) {
  const Batch row = Collect(queries.Run(Format("SELECT {} AS value", expression)));
  type_ = FromArrow(*row->schema()->field(0)).type;
  value_ = row->column(0);
  if (value_->length() != 1 || value_->IsNull(0)) {
    throw Error(ErrorCode::kInvalidArgument, "a table, a version or a time cannot be NULL");
  }
}

std::string Constant::AsText() const { return ValueText(*value_, 0, Zone()); }

std::vector<std::string> Constant::AsNames() const {
  std::vector<std::string> names;
  if (value_->type_id() == arrow::Type::LIST) {
    const ArrayPtr items = static_cast<const arrow::ListArray&>(*value_).value_slice(0);
    for (std::int64_t i = 0; i < items->length(); ++i) names.push_back(ValueText(*items, i, Zone()));
  } else {
    for (const std::string& name : Split(AsText(), ',')) names.emplace_back(Trim(name));
  }
  return names;
}

Time Constant::AsTime(const Context& context) const {
  const std::string text = AsText();
  if (!type_.is_numeric()) {
    if (const auto micros = ParseTimestamp(text, context.zone()))
      return FromMillis(FloorDivide(*micros, 1000));
    const ParsedRef parsed = ParseRef(text, context);
    if (const auto* time = std::get_if<Time>(&parsed)) return *time;
  }
  throw Error(ErrorCode::kInvalidArgument, Format("'{}' is not a time", text),
              "write one like '2026-08-01 10:00:00'; a version is a number without quotes");
}

Ref Constant::AsRef(const Context& context) const {
  if (is_integer()) return ParseInt(AsText()).value();
  return is_string() ? Ref(AsText()) : Ref(AsTime(context));
}

}  // namespace upriver

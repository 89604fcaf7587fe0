#pragma once

#include <string>

#include "sql/sql_session.h"

namespace upriver {

/// The statement with each `IDENTIFIER(text)` replaced by the name that the text spells. The name is written
/// in backticks, so that no text can be anything but a name. Every line keeps its number.
std::string SubstituteIdentifiers(std::string statement, const SqlSession& session, const Scope& scope);

}  // namespace upriver

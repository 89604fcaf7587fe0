#pragma once

#include <string>
#include <string_view>

namespace upriver {

/// The SQL of a script that may be a notebook as Databricks exports it. A cell that names its language is
/// hidden there behind `-- MAGIC`. One of SQL is brought out, and one of Markdown stays a comment. Any other
/// is refused, since the cells after it may count on what it does. Every line keeps its number.
std::string NotebookSql(std::string_view script);

}  // namespace upriver

#include "parquet/geospatial.h"

#include <parquet/geospatial/statistics.h>
#include <parquet/types.h>

#include <map>

#include "base/text.h"
#include "protocol/carried_types.h"
#include "upriver/error.h"

namespace upriver {

std::shared_ptr<const parquet::LogicalType> GeospatialAnnotation(const Type& type) {
  using Edges = parquet::LogicalType::EdgeInterpolationAlgorithm;
  static const std::map<std::string, Edges> kEdges = {{"spherical", Edges::SPHERICAL},
                                                      {"vincenty", Edges::VINCENTY},
                                                      {"thomas", Edges::THOMAS},
                                                      {"andoyer", Edges::ANDOYER},
                                                      {"karney", Edges::KARNEY}};
  // As in "geography(OGC:CRS84, spherical)", where either parameter may be left out.
  const std::string& name = type.verbatim.name;
  std::string system;
  Edges edges = Edges::SPHERICAL;
  if (const std::size_t open = name.find('('); open != std::string::npos) {
    for (const std::string& text : Split(name.substr(open + 1, name.size() - open - 2), ',')) {
      const std::string_view parameter = Trim(text);
      if (parameter.find(':') != std::string_view::npos) {
        system = parameter;
      } else if (const auto known = kEdges.find(Lower(parameter)); known != kEdges.end()) {
        edges = known->second;
      } else {
        throw Error(ErrorCode::kUnsupported,
                    Format("cannot write the type {}: upriver does not know '{}'", name, parameter),
                    "write it with the engine that made the table");
      }
    }
  }
  if (CarriedBy(type) == Carried::kGeometry) return parquet::LogicalType::Geometry(system);
  return parquet::LogicalType::Geography(system, edges);
}

bool IsWellKnownBinary(const arrow::Array& values) {
  parquet::geospatial::GeoStatistics statistics;
  statistics.Update(values);
  return statistics.is_valid();
}

}  // namespace upriver

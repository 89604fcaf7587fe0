#include "compare/alignment.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/carried_types.h"
#include "protocol/conform.h"

namespace upriver {
namespace {

/// In `Alignment::source`, the name of a field that the stored version lacks.
const std::string kAbsent("\0absent", 7);

bool CanRead(const Type& stored, const Type& wanted) {
  return stored.kind == Type::kVoid || IsWidening(stored, wanted) ||
         (SameShape(stored, wanted) && CarriedBy(stored) == CarriedBy(wanted));
}

void Widen(const Lineage& lineage, const Type& earlier, Type& later) {
  if (!later.is_nested() || later.kind != earlier.kind) {
    if (CanRead(later, earlier) && !SameShape(later, earlier)) later = earlier;
    return;
  }
  for (std::size_t i = 0; i < later.fields.size(); ++i) {
    if (const Field* part = lineage.Origin(earlier, later, i))
      Widen(lineage, part->type, later.fields[i].type);
  }
}

std::shared_ptr<arrow::ArrayData> Relabel(const arrow::ArrayData& data,
                                          const std::shared_ptr<arrow::DataType>& type) {
  auto copy = data.Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i) {
    copy->child_data[i] = Relabel(*data.child_data[i], type->field(i)->type());
  }
  return copy;
}

class AlignedSource : public Source {
 public:
  AlignedSource(Alignment alignment, SourcePtr rows)
      : alignment_(std::move(alignment)), rows_(std::move(rows)) {}

  const Type& schema() const override { return alignment_.target; }
  std::int64_t EstimatedRows() const override { return rows_->EstimatedRows(); }
  bool is_remote() const override { return rows_->is_remote(); }

  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    const auto source = std::make_shared<Type>(Type{Type::kStruct});
    Type target{Type::kStruct};
    std::vector<int> stored;
    for (const int column : columns) {
      RefuseClash(target.fields.emplace_back(alignment_.target.fields[column]));
      const Field* field =
          rows_->schema().Find(source->fields.emplace_back(alignment_.source.fields[column]).name);
      if (field != nullptr) stored.push_back(static_cast<int>(field - rows_->schema().fields.data()));
    }
    std::vector<Part> parts = rows_->Plan(stored, alignment_.ToStored(predicate));
    const ArrowSchemaPtr conformed = ToArrowSchema(*source);
    const ArrowSchemaPtr schema = ToArrowSchema(target);
    for (Part& part : parts) {
      part = [open = std::move(part), held = rows_, source, conformed, schema] {
        return MakeStream(schema, [rows = open(), source, conformed, schema]() -> Batch {
          const Batch batch = Next(rows);
          if (!batch) return nullptr;
          arrow::ArrayDataVector arrays = Conform(batch, *source, conformed)->column_data();
          for (int i = 0; i < schema->num_fields(); ++i)
            arrays[i] = Relabel(*arrays[i], schema->field(i)->type());
          return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
        });
      };
    }
    return parts;
  }

 private:
  void RefuseClash(const Field& column) const {
    if (std::ranges::find(alignment_.clashes, column.name) == alignment_.clashes.end()) return;
    throw Error(
        ErrorCode::kUnsupported,
        Format("column '{}' once had a type that cannot be read as {}", column.name, TypeName(column.type)),
        "choose versions on one side of that change");
  }

  Alignment alignment_;
  SourcePtr rows_;
};

}  // namespace

Lineage::Lineage(const TableDefinition& earlier, const TableDefinition& later)
    : earlier_mapping_(earlier.mapping()), later_mapping_(later.mapping()) {
  bool shares_storage = false;
  for (std::size_t i = 0; i < later.schema().fields.size() && !shares_storage; ++i) {
    shares_storage = Origin(earlier.schema(), later.schema(), i) != nullptr;
  }
  may_use_names_ = !shares_storage || later_mapping_ == ColumnMapping::kNone;
}

bool Lineage::SameStorage(const Field& earlier, const Field& later) const {
  return EqualsIgnoreCase(PhysicalName(earlier, earlier_mapping_), PhysicalName(later, later_mapping_));
}

const Field* Lineage::Origin(const Type& earlier, const Type& later, std::size_t index) const {
  if (later.kind != Type::kStruct) return &earlier.fields[index];
  const Field& field = later.fields[index];
  if (index < earlier.fields.size() && SameStorage(earlier.fields[index], field))
    return &earlier.fields[index];
  for (const Field& candidate : earlier.fields) {
    if (SameStorage(candidate, field)) return &candidate;
  }
  const Field* namesake = earlier.Find(field.name);
  if (!may_use_names_ || namesake == nullptr) return nullptr;
  const auto claims_it = [&](const Field& other) { return SameStorage(*namesake, other); };
  return std::ranges::any_of(later.fields, claims_it) ? nullptr : namesake;
}

DefinitionPtr WideEnoughFor(const TableDefinition& earlier, const DefinitionPtr& later) {
  Type columns = later->schema();
  Widen(Lineage(earlier, *later), earlier.schema(), columns);
  if (columns == later->schema()) return later;
  Metadata metadata = later->metadata();
  metadata.schema_json = SchemaJson(columns);
  return std::make_shared<TableDefinition>(later->protocol(), std::move(metadata));
}

Alignment::Alignment(const TableDefinition& stored, const TableDefinition& wanted)
    : Alignment(stored, wanted, wanted.schema()) {}

Alignment::Alignment(const TableDefinition& stored, const TableDefinition& wanted, Type columns)
    : target(std::move(columns)), source(target), stored_(stored.schema()) {
  const Lineage lineage(stored, wanted);
  const std::int64_t last_id = NumberProperty(stored.properties(), kMaxColumnId).value_or(-1);
  // Names the fields of `named`, and gives whether all of them can be read.
  const auto walk = [&](const auto& self, const Type& from, const Type& to, Type& named) -> bool {
    if (!to.is_nested() || to.kind != from.kind) return CanRead(from, to);
    bool is_readable = true;
    for (std::size_t i = 0; i < to.fields.size(); ++i) {
      const Field& field = to.fields[i];
      const Field* origin = lineage.Origin(from, to, i);
      named.fields[i].name = origin != nullptr ? origin->name : kAbsent;
      if (origin == nullptr) {
        revives_column |=
            stored.mapping() != ColumnMapping::kNone && field.Number(kColumnIdKey).value_or(-1) <= last_id;
        continue;
      }
      matches_by_name |= to.kind == Type::kStruct && !lineage.SameStorage(*origin, field);
      if (self(self, origin->type, field.type, named.fields[i].type)) continue;
      is_readable = false;
      if (&to == &target) clashes.push_back(field.name);
    }
    return is_readable;
  };
  walk(walk, stored_, target, source);
}

std::pair<Alignment, Alignment> Alignment::Both(const TableDefinition& earlier, const TableDefinition& later,
                                                const std::string& suffix) {
  Type columns = later.schema();
  Widen(Lineage(earlier, later), earlier.schema(), columns);
  Alignment before(earlier, later, columns);
  Alignment after(later, later, columns);
  for (const std::string& name : std::exchange(before.clashes, {})) {
    const auto index = &columns.Get(name) - columns.fields.data();
    Field old = earlier.schema().Get(std::exchange(before.source.fields[index].name, kAbsent));
    before.source.fields.push_back(old);
    old.name += suffix;
    before.target.fields.push_back(old);
    after.target.fields.push_back(old);
    after.source.fields.push_back({kAbsent, old.type});
    before.matches_by_name = true;
  }
  return {std::move(before), std::move(after)};
}

void Alignment::PassThrough(const Field& field) {
  target.fields.push_back(field);
  source.fields.push_back(field);
}

void Alignment::Adopt(const Field& stored) {
  const Field& wanted = target.Get(stored.name);
  if (!CanRead(stored.type, wanted.type)) clashes.push_back(wanted.name);
  Field& named = source.fields[&wanted - target.fields.data()] = wanted;
  named.name = stored.name;
}

void Alignment::RequireKey(const std::vector<std::string>& key, Version version) const {
  for (const std::string& name : key) {
    if (Has(&target.Get(name) - target.fields.data())) continue;
    throw Error(ErrorCode::kInvalidArgument, Format("column {} was added after version {}", name, version),
                "give a key that the table had then");
  }
}

bool Alignment::Has(std::size_t column) const { return source.fields[column].name != kAbsent; }

std::vector<std::string> Alignment::AddedParts(std::size_t column) const {
  std::vector<std::string> paths;
  const auto walk = [&](const auto& self, const Field& wanted, const Field& named,
                        const std::string& path) -> void {
    if (named.name == kAbsent) return paths.push_back(path);
    for (std::size_t i = 0; i < wanted.type.fields.size(); ++i) {
      const Field& part = wanted.type.fields[i];
      self(self, part, named.type.fields[i], path + "." + part.name);
    }
  };
  walk(walk, target.fields[column], source.fields[column], target.fields[column].name);
  return paths;
}

std::vector<std::string> Alignment::DroppedColumns() const {
  std::vector<std::string> names;
  for (const Field& field : stored_.fields) {
    if (source.Find(field.name) == nullptr) names.push_back(field.name);
  }
  return names;
}

SourcePtr Alignment::Apply(SourcePtr rows) const {
  if (source == target && rows->schema() == target) return rows;
  return std::make_shared<AlignedSource>(*this, std::move(rows));
}

Predicate Alignment::ToStored(const Predicate& predicate) const {
  if (predicate.op == Predicate::kAnd || predicate.op == Predicate::kOr) {
    std::vector<Predicate> children;
    for (const Predicate& child : predicate.children) children.push_back(ToStored(child));
    return predicate.op == Predicate::kAnd ? Predicate::And(std::move(children))
                                           : Predicate::Or(std::move(children));
  }
  Predicate leaf = predicate;
  const Type* wanted = &target;
  const Type* named = &source;
  for (std::string& step : leaf.column) {
    const Field* field = wanted->Find(step);
    if (field == nullptr) return {};
    const Field& twin = named->fields[field - wanted->fields.data()];
    step = twin.name;
    wanted = &field->type;
    named = &twin.type;
  }
  const auto path = FindStructPath(stored_, leaf.column);
  if (path.empty()) return {};
  const Type& type = path.back()->type;
  return SameShape(type, *wanted) || (type.is_integer() && wanted->is_integer()) ? leaf : Predicate();
}

}  // namespace upriver

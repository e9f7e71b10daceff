#include "io/table/retyping.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>

namespace pinpoly::table {
namespace {

using Id = arrow::Type;

Type with_fields(const Type& type, const arrow::FieldVector& fields) {
  switch (type->id()) {
    case Id::LIST:
      return arrow::list(fields[0]);
    case Id::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Id::LIST_VIEW:
      return arrow::list_view(fields[0]);
    case Id::LARGE_LIST_VIEW:
      return arrow::large_list_view(fields[0]);
    case Id::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case Id::MAP:
      return std::make_shared<arrow::MapType>(
          fields[0], static_cast<const arrow::MapType&>(*type).keys_sorted());
    case Id::SPARSE_UNION:
      return arrow::sparse_union(fields, static_cast<const arrow::UnionType&>(*type).type_codes());
    case Id::DENSE_UNION:
      return arrow::dense_union(fields, static_cast<const arrow::UnionType&>(*type).type_codes());
    case Id::RUN_END_ENCODED:
      return arrow::run_end_encoded(fields[0]->type(), fields[1]->type());
    default:
      return arrow::struct_(fields);
  }
}

Type unpacked_runs(const Type& type) {
  return type->id() == Id::RUN_END_ENCODED ? type->field(1)->type() : type;
}

Array unpack_runs(const arrow::RunEndEncodedArray& runs, Checker check) {
  const Array ends = check(arrow::compute::Cast(
      *check(runs.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64()));
  std::vector<int64_t> run_of_row;
  for (int64_t run = 0; run < ends->length(); ++run)
    run_of_row.resize(static_cast<const arrow::Int64Array&>(*ends).Value(run), run);
  return take(runs.LogicalValues(),
              arrow::Int64Array(runs.length(), arrow::Buffer::Wrap(run_of_row)), check);
}

/// Gives each value a run of its own.
Array as_runs(const Array& values, const Type& type, Checker check) {
  arrow::Int64Builder ends;
  for (int64_t i = 1; i <= values->length(); ++i) check(ends.Append(i));
  return check(arrow::RunEndEncodedArray::Make(
      type, values->length(),
      check(arrow::compute::Cast(*check(ends.Finish()), type->field(0)->type())),
      retyped(values, type->field(1)->type(), check)));
}

}  // namespace

Type mapped(const Type& type, const std::function<Type(const Type&)>& change) {
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get())) {
    const Type storage = mapped(extension->storage_type(), change);
    return change(storage == extension->storage_type() ? type : storage);
  }
  if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(type.get())) {
    const Type values = mapped(coded->value_type(), change);
    return change(values == coded->value_type()
                      ? type
                      : arrow::dictionary(coded->index_type(), values, coded->ordered()));
  }
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) {
    if (const Type own = mapped(field->type(), change); own != field->type())
      field = field->WithType(own);
  }
  return change(fields == type->fields() ? type : with_fields(type, fields));
}

Type without_views(const Type& type) {
  return mapped(type, [](const Type& one) {
    if (one->id() == Id::STRING_VIEW) return arrow::utf8();
    return one->id() == Id::BINARY_VIEW ? arrow::binary() : unpacked_runs(one);
  });
}

Type without_dictionaries(const Type& type) {
  return mapped(type, [](const Type& one) {
    const auto* coded = dynamic_cast<const arrow::DictionaryType*>(one.get());
    return coded != nullptr ? coded->value_type() : one;
  });
}

Type plain_type(const Type& type) {
  return mapped(without_dictionaries(without_views(type)), [](const Type& one) {
    const auto* extension = dynamic_cast<const arrow::ExtensionType*>(one.get());
    return extension != nullptr ? extension->storage_type() : one;
  });
}

Array retyped(const Array& values, const Type& type, Checker check) {
  if (values->type() == type || values->type()->Equals(*type)) return values;
  if (const auto* extended = dynamic_cast<const arrow::ExtensionArray*>(values.get()))
    return retyped(extended->storage(), type, check);
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get()))
    return arrow::ExtensionType::WrapArray(type, retyped(values, extension->storage_type(), check));
  const bool same_kind = values->type_id() == type->id();
  const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(values.get());
  if (coded != nullptr && !same_kind)
    return take(retyped(coded->dictionary(), type, check), *coded->indices(), check);
  if (const auto* runs = dynamic_cast<const arrow::RunEndEncodedArray*>(values.get());
      runs != nullptr && !same_kind)
    return retyped(unpack_runs(*runs, check), type, check);
  if (type->id() == Id::RUN_END_ENCODED && !same_kind) return as_runs(values, type, check);
  if (!same_kind || (coded == nullptr && type->num_fields() == 0))
    return check(arrow::compute::Cast(*values, type));

  // A slice shares all of its parent's children. Its own copy holds only those that it needs.
  const bool is_slice = coded == nullptr && values->offset() > 0;
  const auto data = (is_slice ? check(arrow::Concatenate({values})) : values)->data()->Copy();
  data->type = type;
  if (coded != nullptr)
    data->dictionary = retyped(coded->dictionary(),
                               static_cast<const arrow::DictionaryType&>(*type).value_type(), check)
                           ->data();
  for (int i = 0; i < type->num_fields(); ++i)
    data->child_data[i] =
        retyped(arrow::MakeArray(data->child_data[i]), type->field(i)->type(), check)->data();
  return arrow::MakeArray(data);
}

Array as_plain(const Array& values, Checker check) {
  return retyped(values, plain_type(values->type()), check);
}

Array take(const Array& values, const arrow::Array& indices, Checker check) {
  // Of a dictionary, only the indices are taken.
  const Type usable =
      values->type_id() == Id::DICTIONARY ? values->type() : without_views(values->type());
  return retyped(check(arrow::compute::Take(*retyped(values, usable, check), indices)),
                 values->type(), check);
}

}  // namespace pinpoly::table

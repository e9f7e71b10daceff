// Changes the layout of Arrow arrays at any depth, for the kernels and writers that lack a layout.
#pragma once

#include <functional>

#include "io/table/arrow_io.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

using Type = std::shared_ptr<arrow::DataType>;

/// Applies `change` to every type within `type`, the innermost first. An extension type is replaced
/// by its storage only if that changes.
Type mapped(const Type& type, const std::function<Type(const Type&)>& change);

/// With plain text and binary in place of views, which Polars writes and Arrow's Take lacks.
Type without_views(const Type& type);
Type without_dictionaries(const Type& type);
/// Without views, dictionaries, run ends or extensions.
Type plain_type(const Type& type);

/// The same values as `type`, which is one that `mapped` has made from the array's, or the reverse.
Array retyped(const Array& values, const Type& type, Checker check);
Array as_plain(const Array& values, Checker check);

/// Arrow's Take, for every type.
Array take(const Array& values, const arrow::Array& indices, Checker check);

}  // namespace pinpoly::table

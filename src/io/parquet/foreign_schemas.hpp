// Arrow, Spark and Avro each store their own schema in a Parquet file's key-value metadata. Their
// readers see a new column only if that schema lists it too.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <string>

namespace pinpoly::parquet {

constexpr std::array kSchemaKeys{"ARROW:schema", "org.apache.spark.sql.parquet.row.metadata",
                                 "parquet.avro.schema", "avro.schema"};

/// Adds fields to `value`, the schema under `key`. Returns it unchanged if it cannot be parsed.
std::string with_fields(std::string_view key, const std::string& value,
                        const arrow::FieldVector& fields);

}  // namespace pinpoly::parquet

// Arrow, Spark and Avro each keep a schema of their own among a file's keys. They read by it, so
// they see a new column only if it is there too.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <string>

namespace pinpoly::parquet {

constexpr std::array kSchemaKeys{"ARROW:schema", "org.apache.spark.sql.parquet.row.metadata",
                                 "parquet.avro.schema", "avro.schema"};

/// Returns the value of one of those keys with the fields added, or as it is if it makes no sense.
std::string with_fields(std::string_view key, const std::string& value,
                        const arrow::FieldVector& fields);

}  // namespace pinpoly::parquet

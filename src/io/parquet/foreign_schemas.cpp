#include "io/parquet/foreign_schemas.hpp"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>

#include <nlohmann/json.hpp>

namespace pinpoly::parquet {
namespace {

using Json = nlohmann::ordered_json;

arrow::Result<std::string> for_arrow(const std::string& value, const arrow::FieldVector& added) {
  ARROW_ASSIGN_OR_RAISE(std::string message,
                        arrow::Result<std::string>(arrow::util::base64_decode(value)));
  arrow::io::BufferReader input(arrow::Buffer::FromString(std::move(message)));
  arrow::ipc::DictionaryMemo dictionaries;
  ARROW_ASSIGN_OR_RAISE(const auto schema, arrow::ipc::ReadSchema(&input, &dictionaries));
  arrow::FieldVector fields = schema->fields();
  fields.insert(fields.end(), added.begin(), added.end());
  ARROW_ASSIGN_OR_RAISE(const auto bytes,
                        arrow::ipc::SerializeSchema(*arrow::schema(fields, schema->metadata())));
  return arrow::util::base64_encode(bytes->ToString());
}

struct TypeNames {
  const char* spark;
  const char* avro;
  const char* avro_meaning = nullptr;
};

TypeNames names_of(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return {"boolean", "boolean"};
    case arrow::Type::INT16:
      return {"short", "int"};
    case arrow::Type::INT32:
      return {"integer", "int"};
    case arrow::Type::INT64:
      return {"long", "long"};
    case arrow::Type::FLOAT:
      return {"float", "float"};
    case arrow::Type::DOUBLE:
      return {"double", "double"};
    case arrow::Type::DATE32:
      return {"date", "int", "date"};
    case arrow::Type::TIME32:
      return {"integer", "int", "time-millis"};
    case arrow::Type::TIMESTAMP:
      return {"timestamp", "long", "timestamp-millis"};
    default:
      return {"string", "string"};
  }
}

}  // namespace

std::string with_fields(std::string_view key, const std::string& value,
                        const arrow::FieldVector& fields) {
  if (key == kSchemaKeys[0]) return for_arrow(value, fields).ValueOr(value);
  bool too_deep = false;
  Json schema = Json::parse(
      value, [&](int depth, Json::parse_event_t, Json&) { return !(too_deep |= depth > 500); },
      false);
  if (too_deep || !schema.contains("fields") || !schema["fields"].is_array()) return value;
  for (const auto& field : fields) {
    const TypeNames names = names_of(*field->type());
    const Json avro = names.avro_meaning == nullptr
                          ? Json(names.avro)
                          : Json{{"type", names.avro}, {"logicalType", names.avro_meaning}};
    schema["fields"].push_back(key == kSchemaKeys[1] ? Json{{"name", field->name()},
                                                            {"type", names.spark},
                                                            {"nullable", true},
                                                            {"metadata", Json::object()}}
                                                     : Json{{"name", field->name()},
                                                            {"type", Json::array({"null", avro})},
                                                            {"default", nullptr}});
  }
  return schema.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pinpoly::parquet

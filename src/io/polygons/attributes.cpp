#include "io/polygons/attributes.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr int kFidField = -1;

Column::Kind kind_of(const OGRFieldDefn& field) {
  using enum Column::Kind;
  const OGRFieldSubType narrow = field.GetSubType();
  switch (field.GetType()) {
    case OFTInteger:
      if (narrow == OFSTBoolean) return boolean;
      return narrow == OFSTInt16 ? int16 : int32;
    case OFTReal:
      return narrow == OFSTFloat32 ? float32 : plain;
    case OFTDate:
      return date;
    case OFTTime:
      return time;
    case OFTDateTime:
      return date_time;
    default:
      return plain;
  }
}

std::string text_of_field(const OGRFeature& feature, int field) {
  const OGRFieldType type = feature.GetFieldDefnRef(field)->GetType();
  if (type == OFTDateTime) return feature.GetFieldAsISO8601DateTime(field, nullptr);
  if (char* list = feature.GetFieldAsSerializedJSon(field)) return take_text(list);
  std::string text = feature.GetFieldAsString(field);
  if (type == OFTDate) std::ranges::replace(text, '/', '-');
  return text;
}

}  // namespace

FieldReader::FieldReader(OGRLayer& layer, const std::string& name, const std::string& path,
                         std::string encoding)
    : field_(layer.GetLayerDefn()->GetFieldIndex(name.c_str())), encoding_(std::move(encoding)) {
  column.name = name;
  if (field_ != kFidField) {
    const OGRFieldDefn& field = *layer.GetLayerDefn()->GetFieldDefn(field_);
    column.name = as_utf8(field.GetNameRef());
    column.kind = kind_of(field);
    if (field.GetType() == OFTReal) {
      column.values = Column::Reals();
    } else if (field.GetType() != OFTInteger && field.GetType() != OFTInteger64) {
      column.values = Column::Texts();
    }
  } else if (name.empty() ||
             (!EQUAL(name.c_str(), "fid") && !EQUAL(name.c_str(), layer.GetFIDColumn()))) {
    std::vector<std::string> names{"fid"};
    for (const OGRFieldDefn* field : layer.GetLayerDefn()->GetFields())
      names.emplace_back(field->GetNameRef());
    throw Error("{}: it has no field '{}'\n  {}The fields are {}.", path, name,
                suggestion(name, names), listed(names));
  }
}

std::string FieldReader::as_utf8(std::string text) {
  if (CPLIsUTF8(text.c_str(), -1) != 0) return text;
  guessed_encoding |= encoding_.empty();
  return take_text(CPLRecode(
      text.c_str(), encoding_.empty() ? CPL_ENC_ISO8859_1 : encoding_.c_str(), CPL_ENC_UTF8));
}

void FieldReader::read(const OGRFeature& feature) {
  const bool null = field_ != kFidField && !feature.IsFieldSetAndNotNull(field_);
  column.nulls.push_back(null);
  if (auto* integers = std::get_if<Column::Integers>(&column.values)) {
    integers->push_back(field_ == kFidField ? feature.GetFID()
                                            : feature.GetFieldAsInteger64(field_));
  } else if (auto* reals = std::get_if<Column::Reals>(&column.values)) {
    // The text of a float is the number that its author meant: 0.1, not 0.10000000149.
    reals->push_back(column.kind == Column::Kind::float32
                         ? CPLAtof(feature.GetFieldAsString(field_))
                         : feature.GetFieldAsDouble(field_));
  } else {
    std::get<Column::Texts>(column.values)
        .push_back(null ? "" : as_utf8(text_of_field(feature, field_)));
  }
}

void ignore_other_fields(OGRLayer& layer, const std::vector<int>& used) {
  CPLStringList ignored;
  for (int i = 0; i < layer.GetLayerDefn()->GetFieldCount(); ++i) {
    if (std::ranges::count(used, i) == 0) {
      ignored.AddString(layer.GetLayerDefn()->GetFieldDefn(i)->GetNameRef());
    }
  }
  layer.SetIgnoredFields(ignored.List());
}

}  // namespace pinpoly

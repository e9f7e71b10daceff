// Thrift's compact protocol, which encodes Parquet's metadata. Arrow's metadata classes drop fields
// that they do not know. Here every field keeps its bytes until it is set.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "support/error.hpp"

namespace pinpoly::parquet {

/// The message gives only the cause. The caller adds the file's name.
class BadThrift : public Error {
 public:
  using Error::Error;
};

/// A Thrift struct, with its fields addressed by id. Malformed bytes throw BadThrift.
class Struct {
 public:
  /// Parses a struct at the start of `bytes`, and advances `bytes` past it.
  static Struct take(ByteView& bytes);
  static Struct parse(ByteView bytes) { return take(bytes); }
  Bytes bytes() const;

  bool has(int id) const { return fields_.contains(id); }
  /// A missing field reads as zero or empty.
  int64_t integer(int id) const;
  std::string text(int id) const;
  Struct child(int id) const;
  std::vector<Struct> children(int id) const;

  /// Overwrites an integer field. Does nothing if the field is absent.
  void replace(int id, int64_t value);
  void set(int id, std::string_view text);
  void set(int id, const Struct& child);
  void set(int id, const std::vector<Struct>& children);

 private:
  struct Field {
    uint8_t type;
    Bytes value;
  };

  std::map<int, Field> fields_;
};

}  // namespace pinpoly::parquet

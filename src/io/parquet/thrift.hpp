// Thrift's compact protocol, in which Parquet writes its metadata. Arrow's own classes for that
// drop what they do not know. Here a field keeps its bytes until it is set.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "support/error.hpp"

namespace pinpoly::parquet {

/// Gives the cause alone; the caller knows the file.
class BadThrift : public Error {
 public:
  using Error::Error;
};

/// Reading throws BadThrift. Fields are named by their numbers.
class Struct {
 public:
  /// Reads one from the start of `bytes`, and shortens those by it.
  static Struct take(ByteView& bytes);
  static Struct parse(ByteView bytes) { return take(bytes); }
  Bytes bytes() const;

  bool has(int id) const { return fields_.contains(id); }
  /// A missing field reads as zero or empty.
  int64_t integer(int id) const;
  std::string text(int id) const;
  Struct child(int id) const;
  std::vector<Struct> children(int id) const;

  /// Changes an integer, and leaves a missing one missing.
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

#include "io/parquet/thrift.hpp"

namespace pinpoly::parquet {
namespace {

enum Type : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid
};

constexpr int kDeepest = 64;
/// A list's header byte holds sizes below this. Larger ones follow as a varint.
constexpr uint64_t kLongList = 15;

ByteView take_bytes(ByteView& bytes, uint64_t count) {
  if (count > bytes.size()) throw BadThrift("a value runs past its end");
  const ByteView taken = bytes.first(count);
  bytes = bytes.subspan(count);
  return taken;
}

uint8_t take_byte(ByteView& bytes) { return take_bytes(bytes, 1).front(); }

/// Seven bits a byte, the lowest first.
uint64_t take_varint(ByteView& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = take_byte(bytes);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw BadThrift("a number does not end");
}

void put_varint(Bytes& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<uint8_t>(value | 0x80));
  out.push_back(static_cast<uint8_t>(value));
}

/// Zigzag encoding: the sign is the lowest bit.
int64_t take_integer(ByteView& bytes) {
  const uint64_t coded = take_varint(bytes);
  return static_cast<int64_t>((coded >> 1) ^ (0 - (coded & 1)));
}

void put_integer(Bytes& out, int64_t value) {
  put_varint(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

std::pair<uint8_t, uint64_t> take_list_head(ByteView& bytes) {
  const uint8_t head = take_byte(bytes);
  return {head & 15, head >> 4 == kLongList ? take_varint(bytes) : head >> 4};
}

/// Calls `field(id, type)` for each field of a struct. The call must consume the field's value.
template <class Visit>
void take_fields(ByteView& bytes, Visit field) {
  int16_t id = 0;
  for (uint8_t head = take_byte(bytes); head != kStop; head = take_byte(bytes)) {
    id = static_cast<int16_t>(head >> 4 != 0 ? id + (head >> 4) : take_integer(bytes));
    field(id, static_cast<uint8_t>(head & 15));
  }
}

void skip(ByteView& bytes, uint8_t type, int depth) {
  if (depth > kDeepest) throw BadThrift("it is nested too deeply");
  // A boolean field's value is in its header, but a boolean in a container takes a byte.
  const auto skip_element = [&](uint8_t kind) {
    skip(bytes, kind == kTrue || kind == kFalse ? uint8_t{kByte} : kind, depth + 1);
  };
  if (type == kByte || type == kDouble || type == kUuid) {
    take_bytes(bytes, type == kByte ? 1 : (type == kDouble ? 8 : 16));
  } else if (type >= kInt16 && type <= kInt64) {
    take_varint(bytes);
  } else if (type == kBinary) {
    take_bytes(bytes, take_varint(bytes));
  } else if (type == kList || type == kSet) {
    for (auto [kind, left] = take_list_head(bytes); left > 0; --left) skip_element(kind);
  } else if (type == kMap) {
    uint64_t left = take_varint(bytes);
    for (const uint8_t kinds = left > 0 ? take_byte(bytes) : 0; left > 0; --left) {
      skip_element(kinds >> 4);
      skip_element(kinds & 15);
    }
  } else if (type == kStruct) {
    take_fields(bytes, [&](int /*id*/, uint8_t kind) { skip(bytes, kind, depth + 1); });
  } else if (type != kTrue && type != kFalse) {
    throw BadThrift("type {} is unknown", type);
  }
}

}  // namespace

Struct Struct::take(ByteView& bytes) {
  Struct result;
  take_fields(bytes, [&](int id, uint8_t type) {
    const ByteView start = bytes;
    skip(bytes, type, 0);
    result.fields_[id] = {type, Bytes(start.begin(), bytes.begin())};
  });
  return result;
}

Bytes Struct::bytes() const {
  Bytes out;
  int previous = 0;
  for (const auto& [id, field] : fields_) {
    const bool near = id > previous && id - previous <= 15;
    out.push_back(static_cast<uint8_t>((near ? (id - previous) << 4 : 0) | field.type));
    if (!near) put_integer(out, id);
    append_bytes(out, field.value);
    previous = id;
  }
  out.push_back(kStop);
  return out;
}

int64_t Struct::integer(int id) const {
  if (!has(id)) return 0;
  ByteView value = fields_.at(id).value;
  return take_integer(value);
}

std::string Struct::text(int id) const {
  if (!has(id)) return {};
  ByteView value = fields_.at(id).value;
  return std::string(text_of(take_bytes(value, take_varint(value))));
}

Struct Struct::child(int id) const { return has(id) ? parse(fields_.at(id).value) : Struct(); }

std::vector<Struct> Struct::children(int id) const {
  std::vector<Struct> all;
  if (!has(id)) return all;
  ByteView value = fields_.at(id).value;
  for (uint64_t left = take_list_head(value).second; left > 0; --left) all.push_back(take(value));
  return all;
}

void Struct::replace(int id, int64_t value) {
  if (!has(id)) return;
  Field& field = fields_.at(id);
  if (field.type < kInt16 || field.type > kInt64) throw BadThrift("field {} is no integer", id);
  field.value.clear();
  put_integer(field.value, value);
}

void Struct::set(int id, std::string_view text) {
  Field& field = fields_[id] = {kBinary};
  put_varint(field.value, text.size());
  append_bytes(field.value, bytes_of(text));
}

void Struct::set(int id, const Struct& child) { fields_[id] = {kStruct, child.bytes()}; }

void Struct::set(int id, const std::vector<Struct>& children) {
  Field& field = fields_[id] = {kList};
  field.value.push_back(
      static_cast<uint8_t>((std::min<uint64_t>(children.size(), kLongList) << 4) | kStruct));
  if (children.size() >= kLongList) put_varint(field.value, children.size());
  for (const Struct& child : children) append_bytes(field.value, child.bytes());
}

}  // namespace pinpoly::parquet

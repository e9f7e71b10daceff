// What the own encoder and decoder share on the CPU.
#pragma once

#include "io/laz/coder/layered.hpp"
#include "io/laz/point_format.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

// Each thread has one of each, which it keeps from chunk to chunk.

inline Slots thread_slots(size_t count) {
  thread_local Bytes memory;
  memory.resize(std::max(memory.size(), count * Slots::kBytes));
  return {memory.data()};
}

inline Hint* thread_hints(size_t count) {
  thread_local Buffer<Hint> hints;
  hints.resize(std::max(hints.size(), count));
  return hints.data();
}

/// A Writer does not write through it.
template <class T>
Strided strided(const T* values) noexcept {
  return {reinterpret_cast<uint8_t*>(const_cast<T*>(values)), sizeof(T)};
}

constexpr uint32_t kAngleOffset = 18;
constexpr uint32_t kSourceOffset = 20;

/// Calls `field<Field>(layer, offset)` or `item<Item>(layer, offset)` for each layer after the
/// first.
template <class OnField, class OnItem>
void for_each_later_layer(const RecordLayout& layout, OnField field, OnItem item) {
  const PointFormat format = layout.format;
  size_t layer = 1;
  field.template operator()<HeightField>(layer++, 8);
  field.template operator()<ClassField>(layer++, 16);
  field.template operator()<FlagField>(layer++, 15);
  field.template operator()<IntensityField>(layer++, 12);
  field.template operator()<AngleField>(layer++, kAngleOffset);
  field.template operator()<UserDataField>(layer++, 17);
  field.template operator()<SourceField>(layer++, kSourceOffset);
  field.template operator()<TimeField>(layer++, format.time);
  if (format.colour != 0) item.template operator()<Colour>(layer++, format.colour);
  if (format.infrared != 0) item.template operator()<Infrared>(layer++, format.infrared);
  for (uint32_t offset = format.size; offset < layout.size; ++offset)
    item.template operator()<ExtraByte>(layer++, offset);
}

}  // namespace pinpoly::laz

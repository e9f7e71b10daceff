#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "support/bytes.hpp"

namespace pinpoly::las {

struct VlrKind {
  std::string_view user;
  uint16_t id;
};

namespace kind {
constexpr VlrKind kLaszip{"laszip encoded", 22204};
constexpr VlrKind kExtraBytes{"LASF_Spec", 4};
constexpr VlrKind kWkt{"LASF_Projection", 2112};
constexpr VlrKind kLiblasWkt{"liblas", 2112};
constexpr VlrKind kGeoKeys{"LASF_Projection", 34735};
constexpr VlrKind kGeoDoubles{"LASF_Projection", 34736};
constexpr VlrKind kGeoText{"LASF_Projection", 34737};
constexpr VlrKind kCopcInfo{"copc", 1};
constexpr VlrKind kCopcHierarchy{"copc", 1000};
constexpr VlrKind kCopcExtents{"copc", 10000};
constexpr VlrKind kSpatialIndex{"LAStools", 30};
}  // namespace kind

/// A VLR or EVLR: its offset and raw header. An EVLR may be huge, so payloads are read on demand.
struct Vlr {
  static constexpr size_t kHeaderSize = 54;
  static constexpr size_t kExtendedHeaderSize = 60;
  static constexpr size_t kLengthOffset = 20;

  Bytes header;
  uint64_t offset = 0;

  bool extended() const noexcept { return header.size() == kExtendedHeaderSize; }
  uint64_t payload_offset() const noexcept { return offset + header.size(); }
  uint64_t payload_size() const noexcept {
    const uint8_t* at = &header[kLengthOffset];
    return extended() ? load<uint64_t>(at) : load<uint16_t>(at);
  }
  uint64_t end() const noexcept { return payload_offset() + payload_size(); }

  std::string user() const { return padded_text(ByteView(header).subspan(2, 16)); }
  uint16_t id() const noexcept { return load<uint16_t>(&header[18]); }
  bool is(VlrKind kind) const { return id() == kind.id && user() == kind.user; }

  /// Whether the record holds the CRS, compression, layout or an index, which each output rewrites.
  bool describes_storage() const {
    const std::string owner = user();
    return owner == "LASF_Projection" || owner == "liblas" || owner == "copc" ||
           is(kind::kLaszip) || is(kind::kExtraBytes) || is(kind::kSpatialIndex);
  }

  /// The header of a new VLR, with a payload length of zero.
  static Bytes new_header(VlrKind kind, std::string_view description, int minor_version) {
    Bytes header(kHeaderSize, 0);
    if (minor_version == 0) store(header.data(), uint16_t{0xAABB});  // LAS 1.0's signature.
    std::ranges::copy(kind.user, &header[2]);
    store(&header[18], kind.id);
    std::ranges::copy(description, &header[22]);
    return header;
  }
};

}  // namespace pinpoly::las

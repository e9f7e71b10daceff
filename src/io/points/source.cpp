#include "io/points/source.hpp"

#include <algorithm>

namespace pinpoly {

SourceInfo SourceInfo::of_all(std::span<const SourceInfo> sources) {
  SourceInfo all{.points = 0};
  for (const SourceInfo& source : sources) {
    all.points =
        all.points && source.points ? std::optional(*all.points + *source.points) : std::nullopt;
    all.bytes_per_record = std::max(all.bytes_per_record, source.bytes_per_record);
    all.compressed |= source.compressed;
    all.codec = std::max(all.codec, source.codec);
  }
  return all;
}

}  // namespace pinpoly

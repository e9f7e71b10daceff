// Locates the points of a file whose header and VLRs have been read, and checks their count against
// the file's size. Both functions set `points` and `tail_offset`. `limit` is the offset of the
// first EVLR, or the file's size.
#pragma once

#include "io/las/las_file.hpp"

namespace pinpoly::las {

void map_records(LasFile& file, uint64_t limit, Warnings& warnings);
void map_chunks(LasFile& file, const laz::Scheme& scheme, uint64_t limit, Warnings& warnings);

}  // namespace pinpoly::las

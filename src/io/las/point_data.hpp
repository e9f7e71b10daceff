// Finds the points of a file whose header and VLRs have been read, and checks their count against
// the bytes that are really there. Both set `points` and `tail_offset`. `limit` is where the EVLRs
// start, or the file ends.
#pragma once

#include "io/las/las_file.hpp"

namespace pinpoly::las {

void map_records(LasFile& file, uint64_t limit, Warnings& warnings);
void map_chunks(LasFile& file, const laz::Scheme& scheme, uint64_t limit, Warnings& warnings);

}  // namespace pinpoly::las

// Outputs that hold other points than one input does: some of them, or those of several.
#pragma once

#include "io/las/las_source.hpp"
#include "io/las/record_editor.hpp"
#include "io/points/row_store.hpp"

namespace pinpoly::las {

/// Writes the points that `Matches::points` lists.
std::unique_ptr<PointSink> make_subset_sink(const LasSource& source, Container container,
                                            OutputFile& out);

/// Writes all points of several sources, edited.
std::unique_ptr<PointSink> make_merging_sink(const LasSource& lead, Container container,
                                             laz::PointFormat format, const Edits& edits,
                                             OutputFile& out);

std::unique_ptr<RowStore> make_row_store(const LasSource& source, Container container,
                                         RowStore::Create create);

}  // namespace pinpoly::las

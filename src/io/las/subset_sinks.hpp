// Writers whose output holds only some of an input's points, or the points of several inputs.
#pragma once

#include "io/las/las_source.hpp"
#include "io/las/record_editor.hpp"
#include "io/points/row_store.hpp"

namespace pinpoly::las {

/// Without an editor, writes the points that `Matches::points` lists. With one, writes all points
/// of the sources that are merged into `source`, edited.
std::unique_ptr<PointSink> make_subset_sink(const LasSource& source, Container container,
                                            std::optional<RecordEditor> editor, OutputFile& out);

std::unique_ptr<RowStore> make_row_store(const LasSource& source, Container container,
                                         RowStore::Create create);

}  // namespace pinpoly::las

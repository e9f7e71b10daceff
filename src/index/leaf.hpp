// Turns a cell's edges into the words of a leaf.
#pragma once

#include <cstddef>
#include <cstdint>

#include "index/cell.hpp"

namespace pinpoly::detail {

inline size_t most_leaf_words(const Cell& cell) noexcept {
  return cell.edges.size() + cell.runs.size();
}

/// Writes the leaf and returns its length. Both arrays need space for `most_leaf_words`.
size_t write_leaf(const IndexView& index, const Cell& cell, LeafWord* words, uint32_t* word_edges);

/// The edges' total Manhattan length within the cell, in cell sides. Dividing the cell into n by n
/// adds about n times this number to the count of listed edges.
double length_within(const IndexView& index, const Cell& cell);

}  // namespace pinpoly::detail

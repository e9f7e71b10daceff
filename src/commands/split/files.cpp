#include "commands/split/files.hpp"

#include "io/points/parse.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

constexpr size_t kPairsAtOnce = 1 << 18;
constexpr size_t kMostSquares = 1'000'000;

}  // namespace

/// A chunk's matched rows.
struct SplitFiles::PickedRows {
  std::any rows;
  // With a grid:
  Buffer<Point> positions;
  std::vector<Square> squares;
  std::vector<uint32_t> in_margins;  ///< The rows that lie in another square's margin.
  std::any withheld_rows;            ///< Their copies.
};

SplitFiles::SplitFiles(Output& output, RowStore& store, SplitNames names, SplitGrid grid,
                       size_t budget)
    : output_(output),
      store_(&store),
      names_(std::move(names)),
      grid_(grid),
      spool_(store, budget, [&output] { return output.files.create_scratch(); }) {
  for (size_t i = 0; !has_grid() && i < names_.paths.size(); ++i) add_output(names_.paths[i]);
}

void SplitFiles::consume(ChunkState& state) const {
  if (state.keep_matched(true) == 0) return;
  auto& picked = state.state.emplace<PickedRows>();
  picked.positions.resize(has_grid() ? state.kept.size() : 0);
  picked.rows = store_->pick(*state.chunk, {&state.input->source(), state.kept, false,
                                            has_grid() ? picked.positions.data() : nullptr});
  if (has_grid()) find_squares(state, picked);
  state.pairs.start(state.evaluation, state);
  state.pairs.advance(kPairsAtOnce);
}

void SplitFiles::place(ChunkState& state) {
  if (state.kept.empty()) return;
  auto picked = std::any_cast<PickedRows>(std::move(state.state));
  const std::vector<uint32_t>& in_margins = picked.in_margins;
  const uint32_t first_row = spool_.hold(std::move(picked.rows), state.kept.size());
  const uint32_t first_copy =
      in_margins.empty() ? 0 : spool_.hold(std::move(picked.withheld_rows), in_margins.size());
  uint32_t row = 0;
  uint32_t copy = 0;
  const auto send = [&](uint32_t held, uint32_t output) {
    // A point in two polygons of one output goes there once.
    if (std::exchange(latest_point_[output], points_ + row) == points_ + row) return;
    spool_.send(held, output);
    ++state.counts.rows;
  };
  const auto send_to_squares = [&](uint32_t name) {
    if (!usable(picked.positions[row])) return;
    const uint32_t own = output_for(name, picked.squares[row]);
    send(first_row + row, own);
    has_own_points_[own] = true;
    while (copy < in_margins.size() && in_margins[copy] < row) ++copy;
    if (copy == in_margins.size() || in_margins[copy] != row) return;
    const auto [first, last] = grid_.squares_near(picked.positions[row]);
    for (int64_t y = first.y; y <= last.y; ++y) {
      for (int64_t x = first.x; x <= last.x; ++x) send(first_copy + copy, output_for(name, {x, y}));
    }
  };
  for (PairList& pairs = state.pairs;; pairs.advance(kPairsAtOnce)) {
    for (size_t i = 0; i < pairs.ids.size(); ++i) {
      if (pairs.ids[i] == kNoPolygon) continue;
      row += state.kept[row] == pairs.points[i] ? 0 : 1;
      const uint32_t name = names_.output_of[pairs.ids[i]];
      has_grid() ? send_to_squares(name) : send(first_row + row, name);
    }
    if (spool_.full()) spool_.spill(!pairs.done());
    if (pairs.done()) break;
  }
  points_ += state.kept.size();
}

std::vector<std::string> SplitFiles::write(bool keep_empty, size_t at_once) {
  spool_.seal();
  std::vector<size_t> wanted;
  std::vector<std::string> paths;
  for (size_t output = 0; output < output_.paths.size(); ++output) {
    // A file from an earlier run must not keep points that are no longer its own.
    const bool has_points = has_grid() ? has_own_points_[output] : spool_.rows(output) > 0;
    if (!has_points && !keep_empty && !status_of(output_.paths[output])) continue;
    wanted.push_back(output);
    paths.push_back(output_.paths[output]);
  }
  // The largest go first, so that no thread is left with one at the end.
  std::ranges::stable_sort(wanted, std::greater(), [&](size_t one) { return spool_.rows(one); });
  std::atomic<size_t> next{0};
  isolated_for(at_once, [&](size_t) {
    for (size_t i = next++; i < wanted.size(); i = next++)
      isolated_for(1, [&](size_t) { store_->write(wanted[i], spool_.pieces(wanted[i])); });
  });
  return paths;
}

void SplitFiles::add_output(std::string path) {
  output_.files.check(path);
  output_.paths.push_back(std::move(path));
  spool_.set_outputs(output_.paths.size());
  latest_point_.push_back(UINT64_MAX);
}

void SplitFiles::find_squares(ChunkState& state, PickedRows& picked) const {
  std::vector<uint32_t> points;
  picked.squares.resize(picked.positions.size());
  for (uint32_t row = 0; row < picked.positions.size(); ++row) {
    const Point p = picked.positions[row];
    if (!usable(p)) continue;
    if (!grid_.covers(p)) {
      throw Error("{}, {}: it lies too far out for squares of {}\n  Choose a larger --grid.",
                  state.input->info.name,
                  state.input->source().place(*state.chunk, state.kept[row]), grid_.size);
    }
    picked.squares[row] = grid_.square_of(p);
    if (grid_.margin == 0) continue;
    if (const auto [first, last] = grid_.squares_near(p); first == last) continue;
    picked.in_margins.push_back(row);
    points.push_back(state.kept[row]);
  }
  if (!points.empty())
    picked.withheld_rows = store_->pick(*state.chunk, {&state.input->source(), points, true});
}

uint32_t SplitFiles::output_for(uint32_t name, Square square) {
  const SquareKey key{name, square.x, square.y};
  if (last_square_ != squares_.end() && last_square_->first == key) return last_square_->second;
  const auto [entry, fresh] = squares_.try_emplace(key, squares_.size());
  last_square_ = entry;
  if (!fresh) return entry->second;
  if (squares_.size() > kMostSquares) {
    throw OverLimit("--grid {} gives more than {} files\n  Choose a larger size.", grid_.size,
                    with_commas(kMostSquares));
  }
  std::string path =
      with_corner(names_.paths[name], {grid_.corner(square.x), grid_.corner(square.y)});
  if (!square_paths_.insert(path).second)
    throw Error("{}: two squares would get this name\n  Put a _ between {{x}} and {{y}}.", path);
  add_output(std::move(path));
  has_own_points_.push_back(false);
  return entry->second;
}

}  // namespace pinpoly

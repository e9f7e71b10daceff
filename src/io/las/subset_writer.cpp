#include "io/las/subset_writer.hpp"

#include <utility>

#include "io/laz/own_codec.hpp"

namespace pinpoly::las {

SubsetFormat::SubsetFormat(const LasSource& source, Container container, const RecordEditor* editor)
    : file_(&source.file()), changes_{.layout = file_->layout, .recounts = true} {
  if (editor != nullptr) {
    changes_.layout = editor->output();
    changes_.extra_descriptors = editor->extra().descriptors;
  }
  if (container == Container::las) return;
  changes_.scheme = laz::Scheme::usual(changes_.layout);
  if (container != Container::copc) return;
  source.require_copc(file_->layout.format);
  changes_.scheme->chunk_size = laz::Scheme::kVariableChunks;
  changes_.octree = &octree_.emplace(*file_);
}

SubsetWriter::SubsetWriter(const SubsetFormat& format, OutputFile& out)
    : changes_(&format.changes()), out_(&out), metadata_(format.file(), format.changes(), out) {}

void SubsetWriter::add(Block given, std::vector<Block>& ready) {
  const auto pass_on = [&] {
    given.place = changes_->scheme ? blocks_++ : out_->reserve(given.records.size());
    ready.push_back(std::move(given));
  };
  if (given.summary && pending_.empty()) return pass_on();
  if (given.summary) {  // The compressed block does not start a chunk after all, so decode it.
    given.records.resize(given.summary->points * changes_->layout.size);
    laz::decode_records(given.stored, laz::Scheme::usual(changes_->layout), changes_->layout,
                        given.records);
  }
  if (given.records.empty()) return;
  if (!changes_->scheme || changes_->octree != nullptr) return pass_on();
  const size_t whole = laz::Scheme::kUsualChunk * changes_->layout.size;
  if (pending_.empty() && given.records.size() == whole) return pass_on();
  for (ByteView rest = given.records; !rest.empty();) {
    const size_t taken = std::min(rest.size(), whole - pending_.size());
    append_bytes(pending_, rest.first(taken));
    rest = rest.subspan(taken);
    if (pending_.size() == whole)
      ready.push_back({.place = blocks_++, .records = std::exchange(pending_, {})});
  }
}

void SubsetWriter::write(Block& block) {
  const Summary own = block.summary ? *block.summary : Summary::of(block.records, changes_->layout);
  if (!changes_->scheme) {
    out_->write_at(block.place, block.records);
  } else if (block.stored.empty()) {
    laz::encode_chunk(changes_->layout, block.records, block.stored);
  }
  block.records = Bytes();
  const std::scoped_lock lock(mutex_);
  summary_.add(own);
  if (!changes_->scheme) return;
  const uint64_t number = block.place;
  out_of_order_.emplace(number, std::pair(own.points, std::move(block)));
  while (const auto next = out_of_order_.extract(chunks_.size())) {
    const auto& [points, due] = next.mapped();
    chunks_.push_back({out_->size(), due.stored.size(), points});
    nodes_.push_back(due.node);
    out_->append(due.stored);
  }
}

void SubsetWriter::finish() {
  if (!pending_.empty()) {
    Block last{.place = blocks_++, .records = std::move(pending_)};
    write(last);
  }
  metadata_.finish(chunks_, summary_, nodes_);
}

}  // namespace pinpoly::las

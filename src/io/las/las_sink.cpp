#include "io/las/las_sink.hpp"

#include "io/laz/own_codec.hpp"

namespace pinpoly::las {
namespace {

uint16_t splice_version(const LasSource& source, Container container, laz::PointFormat format) {
  const LasFile& file = source.file();
  const bool possible = file.scheme && container != Container::las && source.keeps_chunks() &&
                        format.number == file.layout.format.number;
  return possible ? file.scheme->layer_version() : 0;
}

Changes plan_changes(const LasSource& source, Container container, const RecordEditor& editor,
                     uint16_t splice_version) {
  const LasFile& file = source.file();
  Changes changes{.layout = editor.output(),
                  .extra_descriptors = editor.extra().descriptors,
                  .copc = container == Container::copc};
  if (changes.copc) source.require_copc(changes.layout.format);
  if (container == Container::las) return changes;

  laz::Scheme& scheme = changes.scheme.emplace(laz::Scheme::usual(changes.layout));
  if (file.scheme && source.keeps_chunks()) {
    scheme.writer_version = file.scheme->writer_version;
    scheme.options = file.scheme->options;
    scheme.chunk_size = file.scheme->chunk_size;
  }
  if (splice_version != 0) {
    for (auto& item : scheme.items) item.version = splice_version;
  }
  return changes;
}

bool same_coding(const LasSource& source, const Changes& changes) {
  const auto& scheme = source.file().scheme;
  return source.keeps_chunks() && scheme && changes.scheme &&
         scheme->items == changes.scheme->items;
}

}  // namespace

LasSink::LasSink(LasSource& source, Container container, RecordEditor editor, OutputFile& out)
    : ByteSink(out),
      editor_(std::move(editor)),
      splice_version_(splice_version(source, container, editor_.output().format)),
      changes_(plan_changes(source, container, editor_, splice_version_)),
      may_copy_chunks_(same_coding(source, changes_)),
      metadata_(source.file(), changes_, out) {
  if (splice_version_ != 0) source.decode_only(editor_.fields_to_splice());
}

std::optional<size_t> LasSink::chunk_size() const noexcept {
  return changes_.scheme ? std::optional<size_t>(laz::Scheme::kUsualChunk) : std::nullopt;
}

void LasSink::encode(Chunk& chunk, const Matches& matches) const {
  const std::span<const int32_t> ids = matches.ids;
  auto& records = static_cast<Records&>(chunk);
  if (splice_version_ != 0) {
    editor_.splice(records.stored, splice_version_, records.labels, matches, chunk.output);
    return;
  }
  if (!editor_.in_place()) {
    editor_.rebuild(records.records, matches, chunk.output);
    records.records.swap(chunk.output);
  } else if (!editor_.relabel(records.records, ids) && may_copy_chunks_) {
    chunk.output.swap(records.stored);
    return;
  }
  if (metadata_.needs_return_counts()) {
    const Summary own = Summary::of(records.records, changes_.layout);
    const std::scoped_lock lock(summary_mutex_);
    summary_.add(own);
  }
  if (changes_.scheme) {
    laz::encode_chunk(changes_.layout, records.records, chunk.output);
  } else {
    chunk.output.swap(records.records);
  }
}

bool LasSink::can_adopt() const noexcept {
  return splice_version_ != 0 || (changes_.scheme && !changes_.layout.format.extended() &&
                                  editor_.keeps_start() && !metadata_.needs_return_counts());
}

void LasSink::adopt(Records& chunk, Recoded recoded) const {
  if (recoded.bytes.empty() && editor_.in_place()) {
    chunk.read_stored(chunk.output);
  } else if (splice_version_ == 0) {
    chunk.output = std::move(recoded.bytes);
  } else {
    chunk.read_stored(chunk.stored);
    editor_.splice(chunk.stored, recoded.first_id, recoded.bytes, chunk.output);
  }
}

void LasSink::place(Chunk& chunk) {
  ByteSink::place(chunk);
  if (changes_.scheme) chunks_.push_back({chunk.output_offset, chunk.output.size(), chunk.points});
}

void LasSink::finish() { metadata_.finish(chunks_, summary_); }

}  // namespace pinpoly::las

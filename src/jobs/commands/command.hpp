#pragma once

#include "gpu_laz/device.hpp"
#include "jobs/matcher.hpp"

namespace pinpoly {

/// What a command does with located points.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Finds the fields that it reads, in an input that has just been opened. Thread-safe.
  virtual void inspect(Unit& /*unit*/) {}
  /// Called once the polygons are ready. `target` is null if each input has its own, and `lead`,
  /// the first input, if there is none. All three outlive the command's use of them.
  virtual void start(const Matcher& matcher, Conversion* lead, Target* target) = 0;
  /// Called before an input's first chunk. Thread-safe.
  virtual void attach(Unit& /*unit*/) {}
  /// The points in a chunk, if the output's bytes depend on where chunks end.
  virtual std::optional<size_t> chunk_size(const Unit& /*unit*/) const { return std::nullopt; }

  /// The doubles that go with each point to the backend.
  virtual size_t columns() const noexcept { return 0; }
  /// What a backend may total by itself. `use` is called if it will.
  virtual const Reduction* reduction() const noexcept { return nullptr; }
  virtual void use(ReducingBackend& /*backend*/) {}
  /// Called in its place if devices will decode LAZ. Theirs are the totals that `finish` drains.
  virtual void use(const std::vector<std::unique_ptr<LazDevice>>& /*codecs*/) {}

  // The steps of ChunkSteps. `prepare` ends the decoding, and `encode` finds the backend's answers.
  virtual void prepare(Passage& /*passage*/) {}
  virtual void encode(Passage& passage, size_t slot) = 0;
  /// Takes the place of those two, for a chunk with a digest.
  virtual void adopt(Passage& /*passage*/, Digest& /*digest*/) {}
  virtual void place(Passage& /*passage*/) {}
  virtual void write(Passage& /*passage*/) {}

  /// Completes the shared target, and corrects the report's rows and outputs.
  virtual void finish(const Tally& all, Report& report) = 0;
};

/// For `classify` and `clip`.
std::unique_ptr<Command> make_rewriter(Context& context);
std::unique_ptr<Command> make_splitter(Context& context);
std::unique_ptr<Command> make_counter(Context& context);
std::unique_ptr<Command> make_previewer(Context& context);
std::unique_ptr<Command> make_grounder(Context& context, const Report& report);
/// For `terrain`.
std::unique_ptr<Command> make_gridder(Context& context);

}  // namespace pinpoly

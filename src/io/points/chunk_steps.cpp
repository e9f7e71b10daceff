#include "io/points/chunk_steps.hpp"

#include <map>
#include <mutex>

#include "support/threads.hpp"

namespace pinpoly {

void for_each_chunk(PointSource& source, const std::vector<ChunkStep>& steps) {
  std::mutex mutex;
  std::map<size_t, std::unique_ptr<Chunk>> chunks;
  size_t claimed = 0;
  const auto claim = [&]() -> std::optional<size_t> {
    std::unique_ptr<Chunk> chunk = source.make_chunk();
    if (!source.claim(*chunk)) return std::nullopt;
    const std::scoped_lock lock(mutex);
    chunks.emplace(claimed, std::move(chunk));
    return claimed++;
  };
  const auto run = [&](const ChunkStep& step, size_t token) {
    std::unique_lock lock(mutex);
    const auto entry = chunks.find(token);
    lock.unlock();
    step.run(*entry->second);
    lock.lock();
    if (&step == &steps.back()) chunks.erase(entry);
    return token;
  };
  std::vector<PipelineStep> pipeline;
  pipeline.reserve(steps.size());
  for (const ChunkStep& step : steps)
    pipeline.push_back({step.in_order, [&](size_t token) { return run(step, token); }});
  isolated_for(1, [&](size_t) { run_pipeline(thread_count() + 1, claim, pipeline); });
}

}  // namespace pinpoly

#include "io/points/chunk_steps.hpp"

#include <map>
#include <mutex>

#include "support/threads.hpp"

namespace pinpoly {

void for_each_chunk(PointSource& source, const std::vector<ChunkStep>& steps) {
  std::mutex mutex;
  std::map<size_t, std::unique_ptr<Chunk>> chunks;
  std::vector<std::unique_ptr<Chunk>> used;  // They keep their memory.
  size_t claimed = 0;
  const auto claim = [&]() -> std::optional<size_t> {
    std::unique_lock lock(mutex);
    if (used.empty()) used.push_back(source.make_chunk());
    std::unique_ptr<Chunk> chunk = std::move(used.back());
    used.pop_back();
    lock.unlock();
    if (!source.claim(*chunk)) return std::nullopt;
    lock.lock();
    chunks.emplace(claimed, std::move(chunk));
    return claimed++;
  };
  const auto run = [&](const ChunkStep& step, size_t token) {
    std::unique_lock lock(mutex);
    const auto entry = chunks.find(token);
    lock.unlock();
    step.run(*entry->second);
    if (&step != &steps.back()) return token;
    entry->second->encoded.reset();
    lock.lock();
    used.push_back(std::move(chunks.extract(entry).mapped()));
    return token;
  };
  std::vector<PipelineStep> pipeline;
  pipeline.reserve(steps.size());
  for (const ChunkStep& step : steps)
    pipeline.push_back({step.in_order, [&](size_t token) { return run(step, token); }});
  isolated_for(1, [&](size_t) { run_pipeline(thread_count() + 1, claim, pipeline); });
}

}  // namespace pinpoly

#include "pipeline/input_queue.hpp"

#include "support/threads.hpp"

namespace pinpoly {

void InputQueue::decode_on(const std::vector<std::shared_ptr<LazDevice>>& devices,
                           gpu_laz::GpuLazScheduler::Options options, Log& log) {
  // A file takes writes from one thread at a time, which a GPU outruns. So if each input has its
  // own output, several inputs whose results have arrived take turns.
  if (options.output_per_input) most_reading_ = thread_count();
  options.open = [this](size_t number) {
    const auto input = opened(number, false);
    return input ? input->on_gpu : nullptr;
  };
  gpu_.emplace(devices, std::move(options), log);
}

std::shared_ptr<OpenInput> InputQueue::opened(size_t number, bool takes) {
  Waiting& place = waiting_[number];
  const std::scoped_lock lock(place.mutex);
  if (!std::exchange(place.opened, true)) place.input = open_(number);
  return takes ? std::move(place.input) : place.input;
}

void InputQueue::open_ahead(size_t count) {
  size_t seen = next_ahead_;
  const size_t number = std::max<size_t>(seen, next_);
  if (!gpu_ && number < std::min(waiting_.size(), next_ + count) &&
      next_ahead_.compare_exchange_strong(seen, number + 1))
    opened(number, false);
}

std::shared_ptr<OpenInput> InputQueue::take() {
  const auto awaits_gpu = [](const std::shared_ptr<OpenInput>& input) {
    const gpu_laz::FileParams* on_gpu = input->on_gpu.get();
    return on_gpu != nullptr && on_gpu->results.empty() && on_gpu->results_due > 0 &&
           !input->abandoned;
  };
  while (next_ < waiting_.size() && (reading_.empty() || (gpu_ && reading_.size() < most_reading_ &&
                                                          gpu_->has_results(next_)))) {
    if (gpu_) gpu_->reach(next_);
    if (auto input = opened(next_++, true)) reading_.push_back(std::move(input));
  }
  if (reading_.empty()) return nullptr;
  while (gpu_ && std::ranges::all_of(reading_, awaits_gpu)) gpu_->advance();
  const auto next = std::ranges::find_if_not(reading_, awaits_gpu);
  std::shared_ptr<OpenInput> input = std::move(*next);
  reading_.erase(next);
  return input;
}

}  // namespace pinpoly

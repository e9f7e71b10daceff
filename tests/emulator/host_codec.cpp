#include "emulator/host_codec.hpp"

#include <deque>

#include "recode/matching_steps.hpp"
#include "support/bytes.hpp"

namespace pinpoly::test {
namespace {

using laz::Solo;
using recode::Aim;
using recode::Task;

struct ToLedger {
  stats::Ledger* ledger;

  template <class Entry>
  void add(const Entry& entry) const {
    ledger->add(std::span(&entry, 1));
  }
};

class HostFlight final : public Flight {
 public:
  HostFlight(const recode::Job& job, stats::Ledger* ledger) : job_(&job), totals_{ledger} {}

  /// No memory starts as zeros, and the host sees only what it has asked for.
  void reserve(size_t tasks, size_t cargo_bytes, size_t work_bytes) override {
    tasks_.assign(tasks, {});
    cargo_.assign(cargo_bytes, 0xAB);
    device_cargo_.assign(cargo_bytes, 0xCD);
    work_.assign(work_bytes, 0xEF);
    hold_ = {tasks_.data(), device_cargo_.data(), cargo_bytes, &cargo_used_, work_.data()};
  }
  Task* tasks() noexcept override { return tasks_.data(); }
  uint8_t* cargo() noexcept override { return cargo_.data(); }

  void launch(size_t count, size_t cargo_bytes) override {
    cargo_used_ = 0;
    std::copy_n(cargo_.begin(), cargo_bytes, device_cargo_.begin());
    const std::span tasks = std::span(tasks_).first(count);
    for (Task& task : tasks) {
      recode::decode<Solo, true>(hold_, task);
      recode::decode<Solo, false>(hold_, task);
      recode::match<Solo>(*job_, hold_, task);
    }
    for (Task& task : tasks) {
      if (job_->aim == Aim::edit) {
        recode::encode_edits<Solo, true>(*job_, hold_, task);
        recode::encode_edits<Solo, false>(*job_, hold_, task);
      } else if (job_->aim == Aim::total && task.status == Task::Status::done) {
        task.findings.matched = recode::reduce_share<Solo>(*job_, hold_, task, totals_);
      }
    }
  }
  void launch_blocks(size_t first, size_t count) override {
    for (Task& block : std::span(tasks_).subspan(first, count)) {
      recode::encode_block<Solo, true>(hold_, block);
      recode::encode_block<Solo, false>(hold_, block);
    }
  }
  void wait() override {}
  void unload(size_t bytes) override { std::copy_n(device_cargo_.begin(), bytes, cargo_.begin()); }
  void fetch(uint64_t offset, std::span<uint8_t> into) override {
    std::copy_n(&work_[offset], into.size(), into.begin());
  }

 private:
  const recode::Job* job_;
  ToLedger totals_;
  std::vector<Task> tasks_;
  Bytes cargo_;
  Bytes device_cargo_;
  Bytes work_;
  uint64_t cargo_used_ = 0;
  recode::Hold hold_{};
};

class HostCodec final : public Codec {
 public:
  HostCodec(const Reduction* reduction, size_t flights) {
    while (flights_.size() < flights)
      flights_.emplace_back(job_, reduction != nullptr ? reduction->ledger : nullptr);
  }

  /// So few that small files take several flights.
  size_t resident_chunks() const noexcept override { return 10; }
  size_t spare_bytes() const override { return size_t{1} << 30; }
  std::vector<Flight*> flights() override {
    std::vector<Flight*> all;
    all.reserve(flights_.size());
    for (Flight& flight : flights_) all.push_back(&flight);
    return all;
  }
  void prepare(const recode::Job& job, size_t /*rows*/) override { job_ = job; }
  void drain() override {}

 private:
  recode::Job job_;
  std::deque<HostFlight> flights_;
};

}  // namespace

std::unique_ptr<Codec> make_host_codec(const Reduction* reduction, const GpuOptions& options) {
  return std::make_unique<HostCodec>(reduction, options.streams);
}

}  // namespace pinpoly::test

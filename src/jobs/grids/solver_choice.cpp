#include "jobs/grids/solver_choice.hpp"

#include "jobs/backend_chooser.hpp"

namespace pinpoly::grids {

SolverChoice::SolverChoice(Context& context)
    : context_(&context), chosen_(context.plan.engine.backend != BackendChoice::automatic) {
  if (context.plan.engine.backend != BackendChoice::cuda) return;
  try {
    open_gpu();
  } catch (const GpuError& error) {
    refuse_gpu(error);
  }
}

void SolverChoice::open_gpu() {
  const std::vector<int>& devices = context_->plan.engine.devices;
  auto gpu = context_->host.open_gpu(devices.empty() ? 0 : devices.front());
  solver_ = gpu->make_solver(true, context_->timeline);
  gpu_ = std::move(gpu);
  context_->host.explain("solving on " + gpu_->info().name);
}

terrain::Solver& SolverChoice::solver(double core_seconds) {
  core_seconds_ += core_seconds;
  if (chosen_ || core_seconds_ / static_cast<double>(thread_count()) < 2 * kGpuStartSeconds)
    return *solver_;
  chosen_ = true;
  try {
    open_gpu();
  } catch (const GpuError& error) {
    context_->host.explain(fmt::format("solving on the CPU: {}", error.what()));
  }
  return *solver_;
}

void SolverChoice::conclude(Report& report) const {
  report.solved = progress_;
  if (gpu_) {
    report.transfer = Transfer::memcpy;
    report.device = gpu_->info().name;
  }
  if (progress_.settled) return;
  context_->warnings.add("the {} did not converge, so the result is rough\n  Raise --iterations.",
                         context_->plan.verb == Verb::ground ? "cloth" : "filling of gaps");
}

}  // namespace pinpoly::grids

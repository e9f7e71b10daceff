// Locates and totals the points of a decoded LAZ chunk in each warp, a lane to a point.
#include "cuda/laz_kernels.hpp"
#include "cuda/table_access.hpp"
#include "cuda/warp.hpp"
#include "recode/matching_steps.hpp"

namespace pinpoly::cuda {
namespace {

using recode::Hold;
using recode::Job;
using recode::Task;

__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    match_kernel(const __grid_constant__ Job job, const __grid_constant__ Hold hold,
                 uint32_t first) {
  recode::match<Warp>(job, hold, hold.tasks[first + blockIdx.x]);
}

__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    total_kernel(const __grid_constant__ Job job, const __grid_constant__ Hold hold, uint32_t first,
                 const __grid_constant__ Tables tables) {
  Task& task = hold.tasks[first + blockIdx.x];
  if (task.status != Task::Status::done) return;
  Claiming claiming{tables};
  recode::reduce_share<Warp>(job, hold, task, claiming);
  if (__any_sync(Warp::kAll, claiming.full)) {
    task.status = Task::Status::tables_full;
    return;
  }
  Adding adding{tables};
  task.findings.matched = Warp::sum(recode::reduce_share<Warp>(job, hold, task, adding));
}

}  // namespace

cudaError_t launch_match(const TaskRange& tasks, const Job& job) {
  match_kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(job, tasks.hold, tasks.first);
  return cudaGetLastError();
}

cudaError_t launch_total(const TaskRange& tasks, const Job& job, const Tables& tables) {
  total_kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(job, tasks.hold, tasks.first,
                                                               tables);
  return cudaGetLastError();
}

cudaError_t load_match_kernels() { return load_kernels(match_kernel, total_kernel); }

}  // namespace pinpoly::cuda

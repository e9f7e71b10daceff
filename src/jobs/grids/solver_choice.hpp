#pragma once

#include "jobs/context.hpp"

namespace pinpoly::grids {

/// Gives out the CPU's solver until a GPU would repay its start. They agree, so a job may change
/// over.
class SolverChoice {
 public:
  /// Throws if the plan demands a GPU and there is none.
  explicit SolverChoice(Context& context);

  /// `core_seconds` is about what the coming work would take one core.
  terrain::Solver& solver(double core_seconds);
  void note(const terrain::Progress& progress) noexcept { progress_.add(progress); }
  /// Says what ran, and warns if it did not converge.
  void conclude(Report& report) const;

 private:
  void open_gpu();

  Context* context_;
  double core_seconds_ = 0;
  bool chosen_;
  terrain::Progress progress_;
  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<terrain::Solver> solver_ = terrain::make_cpu_solver();
};

}  // namespace pinpoly::grids

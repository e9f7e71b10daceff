// What all commands share: how to run, whom to tell, and what they report.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backend/gpu.hpp"
#include "gpu_laz/device.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

enum class BackendChoice : uint8_t { automatic, cuda, cpu };

/// None of these changes a byte of the output. Zero means "choose for me".
struct EngineOptions {
  BackendChoice backend = BackendChoice::automatic;
  std::optional<Transfer> transfer;
  /// By number; one may come twice. Empty means all.
  std::vector<int> devices{0};
  bool names_devices = false;
  size_t streams = 3;
  size_t chunk_size = 0;
  size_t threads = 0;
  size_t memory = 0;
};

/// Files that describe a run. An empty name means none.
struct RunFiles {
  std::string report;
  std::string trace;
  bool overwrite = false;
};

/// A job's surroundings. Any thread may call these.
struct Callbacks {
  GpuOpener open_gpu;
  std::function<int()> count_gpus = [] { return 1; };
  Warnings::Listener warn = [](const std::string&) {};
  /// One file of a batch has failed.
  Warnings::Listener file_failed = [](const std::string&) {};
  /// The reasons behind a choice, for `-v`.
  std::function<void(const std::string&)> explain = [](const std::string&) {};
  /// Points done, and the fraction of the input that they are.
  std::function<void(uint64_t, std::optional<double>)> progress = [](uint64_t, auto) {};
};

/// Runs `body` with `threads` threads for its parallel work, or for zero one for each core that the
/// process may use.
void with_threads(size_t threads, const std::function<void()>& body);

/// How many threads parallel work has here.
size_t thread_count();

}  // namespace pinpoly

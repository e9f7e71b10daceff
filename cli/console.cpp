#include "cli/console.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "cuda/open_gpu.hpp"
#include "io/file/descriptor.hpp"
#include "support/text.hpp"

namespace pinpoly::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1B[K";

void to_terminal(std::string_view text) {
  // Losing a progress bar loses nothing.
  [[maybe_unused]] const ssize_t wrote = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

Console::Console() : terminal_(isatty(STDERR_FILENO) != 0) {
  const bool plain = std::getenv("NO_COLOR") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  logger_ = std::make_shared<spdlog::logger>(
      "pinpoly", std::make_shared<spdlog::sinks::stderr_color_sink_st>(
                     plain ? spdlog::color_mode::never : spdlog::color_mode::automatic));
}

void Console::set_verbosity(bool quiet, bool verbose) {
  if (verbose) logger_->set_level(spdlog::level::debug);
  if (quiet) logger_->set_level(spdlog::level::err);
}

Host Console::host() {
  return {.open_gpu = cuda::open_gpu,
          .warn = [this](const std::string& text) { log(spdlog::level::warn, text); },
          .explain = [this](const std::string& text) { log(spdlog::level::debug, text); },
          .progress = [this](uint64_t points, auto fraction) { progress(points, fraction); }};
}

void Console::print(std::string_view data) {
  const std::scoped_lock lock(mutex_);
  if (std::fwrite(data.data(), 1, data.size(), stdout) != data.size() || std::fflush(stdout) != 0) {
    throw Error("standard output: cannot write it: {}", system_error_text());
  }
}

void Console::summary(std::string_view text) { log(spdlog::level::info, text); }

void Console::error(std::string_view text) { log(spdlog::level::err, text); }

void Console::log(int level, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_shown_, false)) to_terminal(kEraseLine);
  logger_->set_pattern(level >= spdlog::level::warn ? "%n: %^%l%$: %v" : "%n: %v");
  logger_->log(static_cast<spdlog::level::level_enum>(level), text);
}

void Console::progress(uint64_t points, std::optional<double> fraction) {
  constexpr double kInterval = 0.1;
  constexpr size_t kWidth = 24;
  if (!terminal_ || !logger_->should_log(spdlog::level::info)) return;
  const std::scoped_lock lock(mutex_);
  const double time = now();
  if (!first_progress_) first_progress_ = last_drawn_ = time;
  if (time - last_drawn_ < kInterval) return;
  last_drawn_ = time;

  const double elapsed = time - *first_progress_;
  std::string line = fmt::format("{}, {:.1f} M/s", counted(points, "point"),
                                 static_cast<double>(points) / elapsed / 1e6);
  if (fraction && *fraction > 0) {
    const double done = std::min(*fraction, 1.0);
    line = fmt::format("[{:<{}}] {:3.0f}%  {}, {:.0f} s left",
                       std::string(static_cast<size_t>(done * kWidth), '#'), kWidth, 100 * done,
                       line, elapsed * (1 - done) / done);
  }
  to_terminal(fmt::format("{}{}", kEraseLine, line));
  bar_shown_ = true;
}

}  // namespace pinpoly::cli

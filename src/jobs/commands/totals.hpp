#pragma once

#include <map>
#include <mutex>

#include "jobs/matcher.hpp"
#include "stats/ledger.hpp"

namespace pinpoly {

/// Everything that `stats` has counted.
class Totals {
 public:
  explicit Totals(const Plan& plan);

  /// The numbers under which the ledger knows these values of `--by`. 0 is a missing one.
  /// Thread-safe.
  std::vector<uint32_t> number(const std::vector<std::string>& categories);
  /// Gives each byte's value the number that is one more. Call before `number`.
  void set_aside_bytes();
  const std::vector<std::string>& categories() const noexcept { return names_; }
  /// Those that `number` has been given, in order.
  std::vector<std::string> categories_met() const;

  stats::Ledger ledger;
  /// An input's type says that the categories are text, whatever they look like.
  std::atomic<bool> text_categories{false};

 private:
  const Plan* plan_;
  std::mutex mutex_;
  std::vector<std::string> names_{""};
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<bool> met_{false};
};

/// The table's names after those of the polygon. Throws if two are equal.
std::vector<std::string> figure_names(const Plan& plan);

/// Writes a row for each polygon, or each of its categories, and returns how many.
uint64_t write_table(Totals& totals, const Matcher& matcher, Target& target, Context& context);

// A .totals file holds them exactly, so that the shares of a job add up to the bytes of the whole.

bool is_totals_file(const std::string& path);
void write_totals(Totals& totals, const Matcher& matcher, const Counts& counts,
                  const Report& report, OutputFile& out, const Plan& plan);
/// Adds up the report's files, which must be of this very job, and notes their counts.
void read_totals(Totals& totals, const Matcher& matcher, Report& report, Context& context);

}  // namespace pinpoly

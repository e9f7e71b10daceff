// Words and numbers for messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pinpoly {

/// Lowers ASCII letters and leaves every other byte alone.
std::string lower_case(std::string_view text);

/// 1234567 gives "1,234,567".
std::string with_commas(uint64_t number);

/// "1 point", "2 points". The plural adds an s.
std::string counted(uint64_t number, std::string_view noun);

/// Joins the first `most` items with commas, and counts the rest.
std::string listed(const std::vector<std::string>& items, size_t most = 30);

/// The name that `wrong` is most likely a misspelling of, or empty if none is near enough.
std::string closest_name(std::string_view wrong, const std::vector<std::string>& names);

/// "Did you mean 'x'? " for the `closest_name`, or empty.
std::string suggestion(std::string_view wrong, const std::vector<std::string>& names);

/// One line of a description for a person: "  label         value".
std::string fact(std::string_view label, std::string_view value);

}  // namespace pinpoly

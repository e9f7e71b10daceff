#include "jobs/context.hpp"

#include <new>

namespace pinpoly {

void Context::fail(FileResult& file) {
  if (!batch) throw;
  try {
    throw;
  } catch (const GpuError&) {
    throw;
  } catch (const Unmergeable&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    file.status = FileResult::Status::failed;
    file.counts = {};
    file.error = error.what();
    if (file.error.find(file.input) == std::string::npos) file.error.insert(0, file.input + ": ");
    host.file_failed(file.error);
    if (plan.batch.fail_fast) stopping = true;
  }
}

}  // namespace pinpoly

#pragma once

#include "io/file/remote.hpp"

namespace pinpoly {

/// Object stores and web servers, by way of GDAL's virtual file systems, which find the
/// credentials.
const RemoteFiles& gdal_files();

}  // namespace pinpoly

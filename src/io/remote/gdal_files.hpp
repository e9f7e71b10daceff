#pragma once

#include "io/file/remote.hpp"

namespace pinpoly {

/// Reaches object stores and web servers through GDAL, which also finds the credentials.
const RemoteFiles& gdal_files();

}  // namespace pinpoly

# The unit tests. Those of the command line are in cli/, for pytest.
find_package(GTest CONFIG REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
find_library(GMPXX_LIBRARY gmpxx REQUIRED)
find_path(GMP_INCLUDE_DIR gmpxx.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp engine/*.cpp geometry/*.cpp index/*.cpp io/*.cpp
     jobs/*.cpp diagnostics/*.cpp)
add_executable(pinpoly_tests ${sources})
if(PINPOLY_CUDA)
  target_sources(pinpoly_tests PRIVATE cuda/backend_test.cpp)
  target_link_libraries(pinpoly_tests PRIVATE CUDA::cudart_static)
endif()
target_include_directories(pinpoly_tests PRIVATE .)
target_include_directories(pinpoly_tests SYSTEM PRIVATE "${GMP_INCLUDE_DIR}")
target_compile_options(pinpoly_tests PRIVATE -O1)
target_link_libraries(pinpoly_tests PRIVATE pinpoly_diagnostics pinpoly_cuda GTest::gtest_main GDAL::GDAL
                                            hwy::hwy "${GMPXX_LIBRARY}" "${GMP_LIBRARY}")
add_test(NAME unit COMMAND pinpoly_tests)

# The program with a GPU that the CPU plays, so that a machine without one tests the device's steps.
add_executable(pinpoly_emulated ../cli/main.cpp emulator/open_gpu.cpp emulator/laz_device.cpp)
target_include_directories(pinpoly_emulated PRIVATE .)
target_link_libraries(pinpoly_emulated PRIVATE pinpoly_cli)
target_compile_definitions(pinpoly_emulated PRIVATE PINPOLY_VERSION="${PROJECT_VERSION}")

if(PINPOLY_CUDA)
  # Only the kernels need nvcc. The runtime is linked statically and opens the driver at its first
  # call, so the program starts on a machine that has none.
  pinpoly_room(cuda DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
               SOURCES copy_kernel.cu cuda_backend.cpp device_index.cpp locate_kernel.cu
                       open_gpu.cpp resources.cpp stream_clock.cpp
               ROOMS engine PUBLIC CUDA::cudart_static PRIVATE CUDA::nvtx3 TBB::tbb)
else()
  pinpoly_room(cuda DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" SOURCES no_cuda.cpp ROOMS engine)
endif()

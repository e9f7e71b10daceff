// Function attributes for code that the host compiler and nvcc both build.
#pragma once

#ifdef __CUDACC__
#define PINPOLY_HOST_DEVICE __host__ __device__
/// For rare paths: keeps their code and registers out of the caller.
#define PINPOLY_COLD __noinline__
/// Like PINPOLY_COLD, but optimised for speed: some jobs take the path all the time.
#define PINPOLY_NOINLINE __noinline__
/// For the steps of an inner loop, whose state must stay in registers.
#define PINPOLY_INLINE __host__ __device__ __forceinline__
#else
#define PINPOLY_HOST_DEVICE
#define PINPOLY_COLD __attribute__((noinline, cold))
#define PINPOLY_NOINLINE __attribute__((noinline))
#define PINPOLY_INLINE __attribute__((always_inline)) inline
#endif

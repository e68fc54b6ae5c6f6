// Just enough of CUDA and of CuPy's headers for g++ to run what cupyx.jit generates.
// Threads are fibres that run in turn, last first, until each reaches a barrier.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <setjmp.h>
#include <tuple>
#include <ucontext.h>

#define __device__
#define __global__
#define __shared__ static
#define __align__(n)
#define CUDART_INF INFINITY
#define CUDART_INF_F INFINITY
#define CUDART_NAN NAN
namespace STD = std;
using std::abs, std::isnan, std::max, std::min, std::sqrt, std::fmin;
typedef _Float16 float16;
template <class T> T rsqrt(T x) { return 1 / sqrt(x); }
template <class T> T _floor_divide(T a, T b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
template <class T, class U> T atomicAdd(T* at, U v) { T old = *at; *at += v; return old; }
template <class T, class U> T atomicMax(T* at, U v) { T old = *at; *at = max(old, T(v)); return old; }

static jmp_buf scheduler, abandon;
static const char* fault;
[[noreturn]] static void fail(const char* why) { fault = why; _longjmp(abandon, 1); }

template <class T> struct Pointer {
  T* data; ptrdiff_t size, at;
  T& operator[](ptrdiff_t i) const {
    if (at + i < 0 || at + i >= size) fail("index out of bounds");
    return data[at + i];
  }
  Pointer operator+(ptrdiff_t i) const { return {data, size, at + i}; }
};

template <class T, int N, bool Contiguous, bool Small> struct CArray {
  char* data; ptrdiff_t shape_[3], strides[3];
  typedef Pointer<T> iterator;
  const ptrdiff_t* shape() const { return shape_; }
  auto get_shape() const { return std::make_tuple(shape_[0], shape_[1], shape_[2]); }
  ptrdiff_t offset(int axis, ptrdiff_t i) const {
    if (i < 0 || i >= shape_[axis]) fail("index out of bounds");
    return i * strides[axis];
  }
  T& operator[](ptrdiff_t i) const { return *(T*)(data + offset(0, i)); }
  template <class I> T& _indexing(I i) const {
    ptrdiff_t at = offset(0, std::get<0>(i)) + offset(1, std::get<1>(i));
    if constexpr (N == 3) at += offset(2, std::get<2>(i));
    return *(T*)(data + at);
  }
  CArray<T, N - 1, Contiguous, Small> _slicing(ptrdiff_t i) const {
    return {data + offset(0, i), {shape_[1], shape_[2]}, {strides[1], strides[2]}};
  }
  iterator begin_ptr() const { return {(T*)data, shape_[0], 0}; }
};

// Shared memory is poisoned for each block, and its bounds are checked.
static ptrdiff_t dynamic_bytes;
static unsigned long block_number;
template <class T, int Name> Pointer<T> shared(ptrdiff_t size) {
  static T data[48 * 1024 / sizeof(T)];
  static unsigned long poisoned;
  if (size < 0) size = dynamic_bytes / sizeof(T);
  if (size * sizeof(T) > sizeof data) fail("too much shared memory");
  if (poisoned != block_number) memset(data, 0xFF, size * sizeof(T));
  poisoned = block_number;
  return {data, size, 0};
}

struct dim3 { unsigned x, y, z; };
static dim3 threadIdx, blockIdx, blockDim, gridDim;
enum State { READY, AT_BARRIER, AT_SHUFFLE, DONE };
static struct { jmp_buf place; State state; bool started; double slot; char stack[32768]; } fibres[1024];
static void (*body)();

static void wait_at(State state) {
  fibres[threadIdx.x].state = state;
  if (!_setjmp(fibres[threadIdx.x].place)) _longjmp(scheduler, 1);
}
static void __syncthreads() { wait_at(AT_BARRIER); }
template <class T> T __shfl_xor_sync(unsigned, T value, int reach, int = 32) {
  fibres[threadIdx.x].slot = value;
  wait_at(AT_SHUFFLE);
  value = fibres[threadIdx.x ^ reach].slot;
  wait_at(AT_SHUFFLE);
  return value;
}
static void fibre_main() { for (;;) { body(); wait_at(DONE); } }

static void __attribute__((noinline)) resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (fibres[thread].started) _longjmp(fibres[thread].place, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fibres[thread].stack, 0, sizeof fibres[thread].stack};
  makecontext(&context, fibre_main, 0);
  fibres[thread].started = true;
  setcontext(&context);
}

static State run_warp(unsigned first) {
  for (;;) {
    for (unsigned t = first + 32; t-- > first;) if (fibres[t].state != DONE) resume(t);
    for (unsigned t = first; t < first + 32; t++)
      if (fibres[t].state != fibres[first].state) fail("the threads of a warp wait at different places");
    if (fibres[first].state != AT_SHUFFLE) return fibres[first].state;
  }
}

static void run_block() {
  block_number++;
  for (unsigned t = 0; t < blockDim.x; t++) fibres[t].state = READY;
  for (State state = READY; state != DONE;) {
    state = run_warp(blockDim.x - 32);
    for (unsigned first = blockDim.x - 32; first > 0; first -= 32)
      if (run_warp(first - 32) != state) fail("some threads never reach a barrier");
  }
}

static const char* launch(void (*kernel)(), const long* shape) {
  body = kernel;
  gridDim = {unsigned(shape[0]), unsigned(shape[1]), unsigned(shape[2])};
  blockDim = {unsigned(shape[3]), 1, 1};
  dynamic_bytes = shape[4];
  if (_setjmp(abandon)) {
    for (auto& fibre : fibres) fibre.started = false;
    return fault;
  }
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block();
  return nullptr;
}

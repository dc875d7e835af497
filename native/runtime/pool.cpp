#include "pool.h"

#include <pthread.h>
#include <signal.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace rushlight::pool {
namespace {

// Long enough to bridge the Python between two kernels, short enough that an idle process is idle.
constexpr auto kSpinTime = std::chrono::microseconds(200);

std::atomic<int> wanted_threads{1};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A thread's floating-point control register, and the bits in it that flush denormal numbers to zero.
#if defined(__x86_64__)
constexpr std::uint64_t kFlushingBits = 0x8040;
std::uint64_t control() { return __builtin_ia32_stmxcsr(); }
void set_control(std::uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushingBits = 1 << 24;
std::uint64_t control() {
  std::uint64_t bits;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_control(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
constexpr std::uint64_t kFlushingBits = 0;
std::uint64_t control() { return 0; }
void set_control(std::uint64_t) {}
#endif

void use_flushing_bits(std::uint64_t bits) {
  if (const std::uint64_t now = control(); (now & kFlushingBits) != bits) set_control((now & ~kFlushingBits) | bits);
}

// Yields as it spins, so that threads which share a core do not hold each other up.
template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int turn = 0; turn < 256; ++turn) {
      if (condition()) return true;
      relax();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class Pool {
 public:
  bool try_run(Index count, void (*task)(void*, Index), void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers();
    task_ = task;
    context_ = context;
    flushing_bits_ = control() & kFlushingBits;
    unfinished_.store(count, std::memory_order_relaxed);
    unclaimed_.store(static_cast<std::uint64_t>(count));
    if (sleepers_.load() > 0) notify(work_arrived_);

    work(/*from_front=*/true);
    const auto finished = [this] { return unfinished_.load() == 0; };
    if (!spin_until(finished)) sleep_until(work_finished_, finished);

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  static bool is_empty(std::uint64_t range) { return range >> 32 == (range & 0xffffffff); }

  // The caller takes tasks from the front and the workers from the back, so that from one kernel
  // to the next a core tends to meet the data that its cache holds.
  void work(bool from_front) {
    std::uint64_t range = unclaimed_.load();
    while (!is_empty(range)) {
      const std::uint64_t rest = from_front ? range + (std::uint64_t{1} << 32) : range - 1;
      if (!unclaimed_.compare_exchange_weak(range, rest)) continue;
      if (!from_front) use_flushing_bits(flushing_bits_);  // A task is worked out as its caller would.
      try {
        task_(context_, static_cast<Index>(from_front ? range >> 32 : rest & 0xffffffff));
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      if (unfinished_.fetch_sub(1) == 1 && !from_front && sleepers_.load() > 0) notify(work_finished_);
      range = unclaimed_.load();
    }
  }

  void serve(int rank) {
    const auto has_work = [this, rank] { return rank < thread_count() && !is_empty(unclaimed_.load()); };
    for (;;) {
      if (!spin_until(has_work)) sleep_until(work_arrived_, has_work);
      work(/*from_front=*/false);
    }
  }

  void start_workers() {
    if (threads_ >= thread_count()) return;
    sigset_t all, previous;  // workers inherit the mask, which leaves signals to Python's threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (; threads_ < thread_count(); ++threads_) std::thread(&Pool::serve, this, threads_).detach();
    } catch (const std::system_error&) {
      set_thread_count(threads_);  // the system allows no more
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  template <class Condition>
  void sleep_until(std::condition_variable& event, Condition condition) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    event.wait(lock, condition);
    --sleepers_;
  }

  void notify(std::condition_variable& event) {
    {
      const std::lock_guard lock(mutex_);
    }  // a sleeper is now either waiting or yet to look
    event.notify_all();
  }

  alignas(64) std::atomic<std::uint64_t> unclaimed_{0};  // first task << 32 | one past the last
  alignas(64) std::atomic<Index> unfinished_{0};
  std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  void (*task_)(void*, Index) = nullptr;
  void* context_ = nullptr;
  std::uint64_t flushing_bits_ = 0;
  int threads_ = 1;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable work_arrived_, work_finished_;
};

// Never destroyed: its workers outlive main. A forked child has none of them, so it starts anew.
Pool* shared_pool = [] {
  pthread_atfork(nullptr, nullptr, [] { shared_pool = new Pool; });
  return new Pool;
}();

}  // namespace

void run_tasks(Index count, void (*task)(void*, Index), void* context) {
  const bool can_share = count > 1 && count <= 0xffffffff && thread_count() > 1;
  if (can_share && shared_pool->try_run(count, task, context)) return;
  for (Index index = 0; index < count; ++index) task(context, index);
}

bool flush_denormals(bool is_on) {
  use_flushing_bits(is_on ? kFlushingBits : 0);
  return kFlushingBits;
}

int thread_count() { return wanted_threads.load(std::memory_order_relaxed); }

void set_thread_count(int count) { wanted_threads.store(count); }

}  // namespace rushlight::pool

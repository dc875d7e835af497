// What the processor can do at best, on as many threads as the first argument says: float32
// arithmetic in registers, copies that fit the last cache and that do not, and reading alone.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __AVX512F__
typedef float Floats __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float Floats __attribute__((vector_size(32)));
#else
typedef float Floats __attribute__((vector_size(16)));
#endif

enum { kSums = 12, kStreams = 4, kRounds = 4000000, kMostThreads = 1024, kHugePage = 2 << 20 };

struct Job {
  void (*run)(struct Job*);
  Floats *from, *to;
  size_t count, repeats;
};

static void multiply_and_add(struct Job* job) {
  Floats sums[kSums], factor = job->from[0];
  memcpy(sums, job->from + 1, sizeof sums);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (int i = 0; i < kSums; ++i) sums[i] = sums[i] * factor + factor;
  }
  memcpy(job->to, sums, sizeof sums);
}

static void copy(struct Job* job) {
  for (size_t repeat = 0; repeat < job->repeats; ++repeat) {
    for (size_t i = 0; i < job->count; ++i) job->to[i] = job->from[i] + (float)repeat;
  }
}

// Several streams together come faster than one.
static void read_streams(struct Job* job) {
  Floats sums[kStreams] = {0};
  const size_t length = job->count / kStreams;
  for (size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
    for (int stream = 0; stream < kStreams; ++stream) sums[stream] += job->from[stream * length + i];
  }
  memcpy(job->to, sums, sizeof sums);
}

static void* start(void* job) {
  ((struct Job*)job)->run(job);
  return NULL;
}

static double best_seconds(void (*run)(struct Job*), int threads, size_t bytes, size_t repeats) {
  const size_t count = bytes / threads / sizeof(Floats), all = 2 * threads * count * sizeof(Floats);
  Floats* memory = aligned_alloc(kHugePage, (all / kHugePage + 1) * kHugePage);
#ifdef MADV_HUGEPAGE
  madvise(memory, all, MADV_HUGEPAGE);
#endif
  memset(memory, 0, all);
  double best = 1e9;
  for (int trial = 0; trial < 9; ++trial) {
    struct Job jobs[kMostThreads];
    pthread_t running[kMostThreads];
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < threads; ++i) {
      jobs[i] = (struct Job){run, memory + 2 * i * count, memory + (2 * i + 1) * count, count, repeats};
      pthread_create(&running[i], NULL, start, &jobs[i]);
    }
    for (int i = 0; i < threads; ++i) pthread_join(running[i], NULL);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    const double seconds = ended.tv_sec - began.tv_sec + 1e-9 * (ended.tv_nsec - began.tv_nsec);
    best = seconds < best ? seconds : best;
  }
  free(memory);
  return best;
}

int main(int count, char** arguments) {
  const int threads = count > 1 ? atoi(arguments[1]) : 1;
  if (threads < 1 || threads > kMostThreads) return 2;
  const double operations = 2.0 * threads * kRounds * kSums * sizeof(Floats) / sizeof(float);
  printf("float32 arithmetic: %.0f GFLOP/s\n", 1e-9 * operations / best_seconds(multiply_and_add, threads, 1 << 20, 1));
  printf("reading 8 MB and writing 8: %.0f GB/s\n", 1e-9 * 2 * 8e6 * 50 / best_seconds(copy, threads, 8e6, 50));
  printf("reading 400 MB and writing 400: %.0f GB/s\n", 1e-9 * 2 * 4e8 / best_seconds(copy, threads, 4e8, 1));
  printf("reading 400 MB: %.1f GB/s\n", 1e-9 * 4e8 / best_seconds(read_streams, threads, 4e8, 1));
  return 0;
}

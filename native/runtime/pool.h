// The one thread pool that every kernel shares.
#pragma once

#include "abi.h"

namespace rushlight::pool {

// Runs task(context, 0) ... task(context, count - 1) and rethrows the first exception among them.
// A call from inside a task, or while another thread has the pool, runs on its own thread alone.
void run_tasks(Index count, void (*task)(void* context, Index index), void* context);

// For this thread, and for the workers while they run its tasks. False if the processor cannot.
bool flush_denormals(bool is_on);

int thread_count();
void set_thread_count(int count);

}  // namespace rushlight::pool

// Runs the threads of one block as fibers, in a seeded order. A fiber keeps the processor until it
// reaches a barrier, a shuffle or an atomic, so threads drift as far apart as the kernel lets them.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <vector>

namespace emulator {

[[noreturn]] inline void fail(const char* reason) {
  std::fprintf(stderr, "CUDA emulator: %s\n", reason);
  std::abort();
}

inline std::minstd_rand random_bits;

struct Barrier {
  std::vector<int> waiting;
  int site = 0;
};

class Fibers {
 public:
  int current() const { return current_; }

  void run(int threads, const std::function<void()>& body) {
    while (static_cast<int>(fibers_.size()) < threads) add_fiber();
    body_ = &body;
    unfinished_ = threads;
    // Taking the newest ready fiber lets one warp run far ahead; taking any mixes them finely.
    takes_newest_ = random_bits() % 2;
    for (int thread = 0; thread < threads; ++thread) ready_.push_back(thread);
    std::shuffle(ready_.begin(), ready_.end(), random_bits);
    if (!_setjmp(host_)) resume_another();
  }

  // Returns once `threads` fibers have come. `site` tells which line of the kernel this is.
  void wait(Barrier& barrier, size_t threads, int site) {
    if (barrier.waiting.empty()) barrier.site = site;
    if (barrier.site != site) fail("threads wait for each other at different barriers");
    barrier.waiting.push_back(current_);
    if (barrier.waiting.size() == threads) {
      std::shuffle(barrier.waiting.begin(), barrier.waiting.end(), random_bits);
      ready_.insert(ready_.end(), barrier.waiting.begin(), barrier.waiting.end());
      barrier.waiting.clear();
    }
    suspend();
  }

  void yield() {
    ready_.push_back(current_);
    std::swap(ready_.back(), ready_[random_bits() % ready_.size()]);
    suspend();
  }

 private:
  struct Fiber {
    jmp_buf state;
    char stack[64 * 1024];
  };

  // A context only starts the fiber: switching by longjmp needs no system call.
  void add_fiber() {
    Fiber& fiber = *fibers_.emplace_back(new Fiber);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, serve, 0);
    if (!_setjmp(host_)) setcontext(&context);
  }

  static void serve();

  void suspend() {
    if (!_setjmp(fibers_[current_]->state)) resume_another();
  }

  [[noreturn]] void resume_another() {
    if (unfinished_ == 0) _longjmp(host_, 1);
    if (ready_.empty()) fail("some threads wait at a barrier that others never reach");
    if (!takes_newest_) std::swap(ready_.back(), ready_[random_bits() % ready_.size()]);
    current_ = ready_.back();
    ready_.pop_back();
    _longjmp(fibers_[current_]->state, 1);
  }

  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<int> ready_;
  const std::function<void()>* body_ = nullptr;
  jmp_buf host_;
  int current_ = 0;
  int unfinished_ = 0;
  bool takes_newest_ = false;
};

inline Fibers fibers;

inline void Fibers::serve() {
  if (!_setjmp(fibers.fibers_.back()->state)) _longjmp(fibers.host_, 1);
  for (;;) {
    (*fibers.body_)();
    --fibers.unfinished_;
    fibers.suspend();
  }
}

}  // namespace emulator

// Follows NRT's runtime, whose two entry points have been renamed, so that the heap can take back
// what the threads of an abandoned launch were holding.
#undef cc_nrt_allocate
#undef cc_nrt_free

static Word live, live_at_start;
static bool used;  // Until a launch allocates, `handle` may be that of a heap that is gone.

extern "C" cc_owner* cc_nrt_allocate(long long bytes) {
  used = true;
  cc_owner* owner = cc_cpu_allocate(bytes);
  live += owner != nullptr;
  return owner;
}

extern "C" void cc_nrt_free(cc_owner* owner) {
  cc_cpu_free(owner);
  live--;
}

extern "C" void cc_cpu_mark_heap() { live_at_start = live, used = false; }

extern "C" void cc_cpu_sweep_heap() {
  Heap* h = heap();
  // Linked code may keep an array from an earlier launch, and nothing says which one that is.
  if (!used || !h || live_at_start) return;
  __builtin_memset(h->bitmap(), 0, h->words * sizeof(Word));
  h->frees = h->allocations;
  live = 0;
}

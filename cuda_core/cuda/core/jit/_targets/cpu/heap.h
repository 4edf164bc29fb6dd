// Follows NRT's runtime, whose two entry points have been renamed, so that the heap can take back
// what the threads of an abandoned launch were holding.
#undef cc_nrt_allocate
#undef cc_nrt_free

static Word live_at_start;
static bool used;  // Until a launch uses the heap, `handle` may be that of one that is gone.

static Word& live() {
  if (!used) live_at_start = heap()->live, used = true;
  return heap()->live;
}

extern "C" cc_owner* cc_nrt_allocate(long long bytes) {
  if (!heap()) return nullptr;
  Word& count = live();
  cc_owner* owner = cc_cpu_allocate(bytes);
  count += owner != nullptr;
  if (owner) cc_cpu_tell(CC_CPU_ALLOCATION, (size_t)(owner + 1), bytes);
  return owner;
}

extern "C" void cc_nrt_free(cc_owner* owner) {
  live()--;
  cc_cpu_free(owner);
}

extern "C" void cc_cpu_mark_heap() { used = false; }

extern "C" void cc_cpu_sweep_heap() {
  // Linked code may keep an array from an earlier launch, and nothing says which one that is.
  if (!used || live_at_start) return;
  Heap* h = heap();
  __builtin_memset(h->bitmap(), 0, h->words * sizeof(Word));
  h->frees = h->allocations;
  h->live = 0;
}
